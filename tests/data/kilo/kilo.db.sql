CREATE TABLE `message` (
          `id` text PRIMARY KEY,
          `session_id` text NOT NULL,
          `time_created` integer NOT NULL,
          `time_updated` integer NOT NULL,
          `data` text NOT NULL,
          CONSTRAINT `fk_message_session_id_session_id_fk` FOREIGN KEY (`session_id`) REFERENCES `session`(`id`) ON DELETE CASCADE
        );
INSERT INTO "message" VALUES('msg_2cb4e4dc2001J0wCjCHzVwOfxh','ses_d34b1ebcbffePRnyTHB4u74R7x',1798707236291,1798707261936,'{"role":"user","time":{"created":1798707236291},"agent":"code","model":{"providerID":"mock","modelID":"mock-1"},"summary":{"diffs":[{"file":"cart.py","patch":"diff --git a/cart.py b/cart.py\nindex aa11c87..b733279 100644\n--- a/cart.py\n+++ b/cart.py\n@@ -1,2 +1,2 @@\n def total(prices):\n-    return sum(prices)\n+    return round(sum(prices), 2)\n","additions":1,"deletions":1,"status":"modified"}]}}');
INSERT INTO "message" VALUES('msg_2cb4e5c38001SkI8rRq4kLFpox','ses_d34b1ebcbffePRnyTHB4u74R7x',1798707239992,1798707245414,'{"parentID":"msg_2cb4e4dc2001J0wCjCHzVwOfxh","role":"assistant","mode":"code","agent":"code","path":{"cwd":"/home/dev/work/shop","root":"/home/dev/work/shop"},"cost":0,"tokens":{"total":120,"input":100,"output":20,"reasoning":0,"cache":{"write":0,"read":0}},"modelID":"mock-1","providerID":"mock","time":{"created":1798707239992,"completed":1798707245412},"finish":"tool-calls"}');
INSERT INTO "message" VALUES('msg_2cb4e719c001Ht9X8tmaCGtQXx','ses_d34b1ebcbffePRnyTHB4u74R7x',1798707245468,1798707248408,'{"parentID":"msg_2cb4e4dc2001J0wCjCHzVwOfxh","role":"assistant","mode":"code","agent":"code","path":{"cwd":"/home/dev/work/shop","root":"/home/dev/work/shop"},"cost":0,"tokens":{"total":120,"input":100,"output":20,"reasoning":0,"cache":{"write":0,"read":0}},"modelID":"mock-1","providerID":"mock","time":{"created":1798707245468,"completed":1798707248400},"finish":"tool-calls"}');
INSERT INTO "message" VALUES('msg_2cb4e7d87001RXF3xcpEXVP3l1','ses_d34b1ebcbffePRnyTHB4u74R7x',1798707248522,1798707252157,'{"parentID":"msg_2cb4e4dc2001J0wCjCHzVwOfxh","role":"assistant","mode":"code","agent":"code","path":{"cwd":"/home/dev/work/shop","root":"/home/dev/work/shop"},"cost":0,"tokens":{"total":120,"input":100,"output":20,"reasoning":0,"cache":{"write":0,"read":0}},"modelID":"mock-1","providerID":"mock","time":{"created":1798707248522,"completed":1798707252149},"finish":"tool-calls"}');
INSERT INTO "message" VALUES('msg_2cb4e8bd3001H9pzdV8mjltmvi','ses_d34b1ebcbffePRnyTHB4u74R7x',1798707252179,1798707259390,'{"parentID":"msg_2cb4e4dc2001J0wCjCHzVwOfxh","role":"assistant","mode":"code","agent":"code","path":{"cwd":"/home/dev/work/shop","root":"/home/dev/work/shop"},"cost":0,"tokens":{"total":120,"input":100,"output":20,"reasoning":0,"cache":{"write":0,"read":0}},"modelID":"mock-1","providerID":"mock","time":{"created":1798707252179,"completed":1798707259388},"finish":"tool-calls"}');
INSERT INTO "message" VALUES('msg_2cb4e912f001CdPxIg6f54KUZk','ses_d34b16f6bffe4TWAfXvUH7MPCL',1798707253575,1798707257791,'{"role":"user","time":{"created":1798707253575},"tools":{"question":false,"todowrite":false,"task":false},"agent":"explore","model":{"providerID":"mock","modelID":"mock-1"},"summary":{"diffs":[]}}');
INSERT INTO "message" VALUES('msg_2cb4e9224001JBavYqVH6W5Cvf','ses_d34b16f6bffe4TWAfXvUH7MPCL',1798707253796,1798707257357,'{"parentID":"msg_2cb4e912f001CdPxIg6f54KUZk","role":"assistant","mode":"explore","agent":"explore","path":{"cwd":"/home/dev/work/shop","root":"/home/dev/work/shop"},"cost":0,"tokens":{"total":120,"input":100,"output":20,"reasoning":0,"cache":{"write":0,"read":0}},"modelID":"mock-1","providerID":"mock","time":{"created":1798707253796,"completed":1798707257341},"finish":"stop"}');
INSERT INTO "message" VALUES('msg_2cb4ea82f0011TPFxUBpyZ58pe','ses_d34b1ebcbffePRnyTHB4u74R7x',1798707259439,1798707261186,'{"parentID":"msg_2cb4e4dc2001J0wCjCHzVwOfxh","role":"assistant","mode":"code","agent":"code","path":{"cwd":"/home/dev/work/shop","root":"/home/dev/work/shop"},"cost":0,"tokens":{"total":120,"input":100,"output":20,"reasoning":0,"cache":{"write":0,"read":0}},"modelID":"mock-1","providerID":"mock","time":{"created":1798707259439,"completed":1798707261178},"finish":"stop"}');
CREATE TABLE `part` (
          `id` text PRIMARY KEY,
          `message_id` text NOT NULL,
          `session_id` text NOT NULL,
          `time_created` integer NOT NULL,
          `time_updated` integer NOT NULL,
          `data` text NOT NULL,
          CONSTRAINT `fk_part_message_id_message_id_fk` FOREIGN KEY (`message_id`) REFERENCES `message`(`id`) ON DELETE CASCADE
        );
INSERT INTO "part" VALUES('prt_2cb4e4f17001WlaF7EFMAC9UYi','msg_2cb4e4dc2001J0wCjCHzVwOfxh','ses_d34b1ebcbffePRnyTHB4u74R7x',1798707236712,1798707236725,'{"type":"text","text":"\"Round the total in cart.py to cents.\""}');
INSERT INTO "part" VALUES('prt_2cb4e66840013yW33V18byU18p','msg_2cb4e5c38001SkI8rRq4kLFpox','ses_d34b1ebcbffePRnyTHB4u74R7x',1798707242628,1798707242640,'{"snapshot":"fc57f7982c8a98aa4664b5482585de762c0a5fc6","type":"step-start","time":{"start":1798707242628}}');
INSERT INTO "part" VALUES('prt_2cb4e66a7001ApfW6dMFh43teH','msg_2cb4e5c38001SkI8rRq4kLFpox','ses_d34b1ebcbffePRnyTHB4u74R7x',1798707242663,1798707242721,'{"type":"reasoning","text":"Let me look.","time":{"start":1798707242663,"end":1798707242694}}');
INSERT INTO "part" VALUES('prt_2cb4e66e8001dnH4nj941tSTu4','msg_2cb4e5c38001SkI8rRq4kLFpox','ses_d34b1ebcbffePRnyTHB4u74R7x',1798707242728,1798707242879,'{"type":"text","text":"I will read the cart first.","time":{"start":1798707242728,"end":1798707242864}}');
INSERT INTO "part" VALUES('prt_2cb4e6712001JDD8kIo5NAO4V8','msg_2cb4e5c38001SkI8rRq4kLFpox','ses_d34b1ebcbffePRnyTHB4u74R7x',1798707242774,1798707243625,'{"type":"tool","tool":"read","callID":"call_17f3a965919b4c59a3ea","state":{"status":"completed","input":{"filePath":"/home/dev/work/shop/cart.py"},"output":"<path>/home/dev/work/shop/cart.py</path>\n<type>file</type>\n<content>\n1: def total(prices):\n2:     return sum(prices)\n\n(End of file - total 2 lines)\n</content>","metadata":{"preview":"def total(prices):\n    return sum(prices)","truncated":false,"loaded":[],"display":{"type":"file","path":"/home/dev/work/shop/cart.py","text":"def total(prices):\n    return sum(prices)","lineStart":1,"lineEnd":2,"totalLines":2,"truncated":false},"approval":{"source":"agent","agent":"code","rule":{"permission":"read","pattern":"*","action":"allow"}}},"title":"cart.py","time":{"start":1798707242828,"end":1798707243623}}}');
INSERT INTO "part" VALUES('prt_2cb4e6f86001kS3YSYKx5hytr9','msg_2cb4e5c38001SkI8rRq4kLFpox','ses_d34b1ebcbffePRnyTHB4u74R7x',1798707244938,1798707244940,'{"reason":"tool-calls","snapshot":"fc57f7982c8a98aa4664b5482585de762c0a5fc6","type":"step-finish","time":{"start":1798707242628,"end":1798707244925,"elapsed":2297},"metrics":{"generation":8.707009142359599,"source":"computed"},"tokens":{"total":120,"input":100,"output":20,"reasoning":0,"cache":{"write":0,"read":0}},"cost":0}');
INSERT INTO "part" VALUES('prt_2cb4e754f001rgbnyDa3HuaKAj','msg_2cb4e719c001Ht9X8tmaCGtQXx','ses_d34b1ebcbffePRnyTHB4u74R7x',1798707246415,1798707246439,'{"snapshot":"fc57f7982c8a98aa4664b5482585de762c0a5fc6","type":"step-start","time":{"start":1798707246415}}');
INSERT INTO "part" VALUES('prt_2cb4e756c0013GHBmYITtH7d6f','msg_2cb4e719c001Ht9X8tmaCGtQXx','ses_d34b1ebcbffePRnyTHB4u74R7x',1798707246444,1798707246661,'{"type":"tool","tool":"edit","callID":"call_0d70d098e2dc4156ad09","state":{"status":"completed","input":{"filePath":"/home/dev/work/shop/cart.py","oldString":"sum(prices)","newString":"round(sum(prices), 2)"},"output":"Edit applied successfully.","metadata":{"diagnostics":{},"diff":"Index: /home/dev/work/shop/cart.py\n===================================================================\n--- /home/dev/work/shop/cart.py\n+++ /home/dev/work/shop/cart.py\n@@ -1,2 +1,2 @@\n def total(prices):\n-    return sum(prices)\n+    return round(sum(prices), 2)\n","filediff":{"file":"/home/dev/work/shop/cart.py","patch":"Index: /home/dev/work/shop/cart.py\n===================================================================\n--- /home/dev/work/shop/cart.py\n+++ /home/dev/work/shop/cart.py\n@@ -1,2 +1,2 @@\n def total(prices):\n-    return sum(prices)\n+    return round(sum(prices), 2)\n","additions":1,"deletions":1},"truncated":false,"approval":{"source":"agent","agent":"code","rule":{"permission":"*","pattern":"*","action":"allow"}}},"title":"cart.py","time":{"start":1798707246470,"end":1798707246659}}}');
INSERT INTO "part" VALUES('prt_2cb4e7ac5001dKNRdiLWq7J1Fe','msg_2cb4e719c001Ht9X8tmaCGtQXx','ses_d34b1ebcbffePRnyTHB4u74R7x',1798707247813,1798707247824,'{"reason":"tool-calls","snapshot":"074927014cef9db94e236192417b97f055b1820d","type":"step-finish","time":{"start":1798707246415,"end":1798707247811,"elapsed":1396},"metrics":{"generation":14.326647564469914,"source":"computed"},"tokens":{"total":120,"input":100,"output":20,"reasoning":0,"cache":{"write":0,"read":0}},"cost":0}');
INSERT INTO "part" VALUES('prt_2cb4e7cbc001QqXbr2QkHwr01g','msg_2cb4e719c001Ht9X8tmaCGtQXx','ses_d34b1ebcbffePRnyTHB4u74R7x',1798707248316,1798707248318,'{"type":"patch","hash":"fc57f7982c8a98aa4664b5482585de762c0a5fc6","files":["/home/dev/work/shop/cart.py"]}');
INSERT INTO "part" VALUES('prt_2cb4e8696001qXA6dDL8XFrsX5','msg_2cb4e7d87001RXF3xcpEXVP3l1','ses_d34b1ebcbffePRnyTHB4u74R7x',1798707250838,1798707250844,'{"snapshot":"074927014cef9db94e236192417b97f055b1820d","type":"step-start","time":{"start":1798707250838}}');
INSERT INTO "part" VALUES('prt_2cb4e86a7001vo5UANSXQIGQWm','msg_2cb4e7d87001RXF3xcpEXVP3l1','ses_d34b1ebcbffePRnyTHB4u74R7x',1798707250855,1798707251493,'{"type":"tool","tool":"bash","callID":"call_0442bd4b5cd94a2da531","state":{"status":"completed","input":{"command":"ls missing.txt","description":"List"},"output":"ls: cannot access ''missing.txt'': No such file or directory\n","metadata":{"output":"ls: cannot access ''missing.txt'': No such file or directory\n","exit":2,"description":"List","truncated":false,"approval":{"source":"agent","agent":"code","rule":{"permission":"bash","pattern":"ls *","action":"allow"}}},"title":"List","time":{"start":1798707250887,"end":1798707251481}}}');
INSERT INTO "part" VALUES('prt_2cb4e8a84001PZ2sQyolkJtuz8','msg_2cb4e7d87001RXF3xcpEXVP3l1','ses_d34b1ebcbffePRnyTHB4u74R7x',1798707251845,1798707251846,'{"reason":"tool-calls","snapshot":"074927014cef9db94e236192417b97f055b1820d","type":"step-finish","time":{"start":1798707250838,"end":1798707251843,"elapsed":1005},"metrics":{"generation":19.90049751243781,"source":"computed"},"tokens":{"total":120,"input":100,"output":20,"reasoning":0,"cache":{"write":0,"read":0}},"cost":0}');
INSERT INTO "part" VALUES('prt_2cb4e8ffd001rDNmsJhfkJpH93','msg_2cb4e8bd3001H9pzdV8mjltmvi','ses_d34b1ebcbffePRnyTHB4u74R7x',1798707253246,1798707253269,'{"snapshot":"074927014cef9db94e236192417b97f055b1820d","type":"step-start","time":{"start":1798707253245}}');
INSERT INTO "part" VALUES('prt_2cb4e90230012WHWWHkDCRavB7','msg_2cb4e8bd3001H9pzdV8mjltmvi','ses_d34b1ebcbffePRnyTHB4u74R7x',1798707253283,1798707257889,'{"type":"tool","tool":"task","callID":"call_8ded0ee7289b49af81e2","state":{"status":"completed","input":{"description":"Find callers","prompt":"List the callers of total.","subagent_type":"explore"},"output":"<task id=\"ses_d34b16f6bffe4TWAfXvUH7MPCL\" state=\"completed\">\n<task_result>\nNothing calls total.\n</task_result>\n</task>","metadata":{"parentSessionId":"ses_d34b1ebcbffePRnyTHB4u74R7x","sessionId":"ses_d34b16f6bffe4TWAfXvUH7MPCL","model":{"modelID":"mock-1","providerID":"mock"},"truncated":false,"approval":{"source":"agent","agent":"code","rule":{"permission":"*","pattern":"*","action":"allow"}}},"title":"Find callers","time":{"start":1798707253320,"end":1798707257888}}}');
INSERT INTO "part" VALUES('prt_2cb4e917f001beiu4PAGNOch7Z','msg_2cb4e912f001CdPxIg6f54KUZk','ses_d34b16f6bffe4TWAfXvUH7MPCL',1798707253653,1798707253667,'{"type":"text","text":"List the callers of total."}');
INSERT INTO "part" VALUES('prt_2cb4e9983001smLNoOnwI5133G','msg_2cb4e9224001JBavYqVH6W5Cvf','ses_d34b16f6bffe4TWAfXvUH7MPCL',1798707255683,1798707255685,'{"snapshot":"074927014cef9db94e236192417b97f055b1820d","type":"step-start","time":{"start":1798707255683}}');
INSERT INTO "part" VALUES('prt_2cb4e999e001V4DKULth9nH12V','msg_2cb4e9224001JBavYqVH6W5Cvf','ses_d34b16f6bffe4TWAfXvUH7MPCL',1798707255711,1798707255735,'{"type":"text","text":"Nothing calls total.","time":{"start":1798707255710,"end":1798707255726}}');
INSERT INTO "part" VALUES('prt_2cb4e9e14001WJIeDHYQI8DS9S','msg_2cb4e9224001JBavYqVH6W5Cvf','ses_d34b16f6bffe4TWAfXvUH7MPCL',1798707256852,1798707256853,'{"reason":"stop","snapshot":"074927014cef9db94e236192417b97f055b1820d","type":"step-finish","time":{"start":1798707255683,"end":1798707256850,"elapsed":1167},"metrics":{"generation":17.13796058269066,"source":"computed"},"tokens":{"total":120,"input":100,"output":20,"reasoning":0,"cache":{"write":0,"read":0}},"cost":0}');
INSERT INTO "part" VALUES('prt_2cb4ea57d001wrzCe1R0J4fpgp','msg_2cb4e8bd3001H9pzdV8mjltmvi','ses_d34b1ebcbffePRnyTHB4u74R7x',1798707258749,1798707258766,'{"reason":"tool-calls","snapshot":"074927014cef9db94e236192417b97f055b1820d","type":"step-finish","time":{"start":1798707253245,"end":1798707258747,"elapsed":5502},"metrics":{"generation":3.635041802980734,"source":"computed"},"tokens":{"total":120,"input":100,"output":20,"reasoning":0,"cache":{"write":0,"read":0}},"cost":0}');
INSERT INTO "part" VALUES('prt_2cb4eab8f001ijpK8mPZoUkwkZ','msg_2cb4ea82f0011TPFxUBpyZ58pe','ses_d34b1ebcbffePRnyTHB4u74R7x',1798707260303,1798707260304,'{"snapshot":"074927014cef9db94e236192417b97f055b1820d","type":"step-start","time":{"start":1798707260303}}');
INSERT INTO "part" VALUES('prt_2cb4eaba70010HAXrEK6Ec0mO2','msg_2cb4ea82f0011TPFxUBpyZ58pe','ses_d34b1ebcbffePRnyTHB4u74R7x',1798707260328,1798707260344,'{"type":"text","text":"The total is now rounded to cents.","time":{"start":1798707260327,"end":1798707260343}}');
INSERT INTO "part" VALUES('prt_2cb4eadb2001o6wMQThF8WCtof','msg_2cb4ea82f0011TPFxUBpyZ58pe','ses_d34b1ebcbffePRnyTHB4u74R7x',1798707260855,1798707260858,'{"reason":"stop","snapshot":"074927014cef9db94e236192417b97f055b1820d","type":"step-finish","time":{"start":1798707260303,"end":1798707260845,"elapsed":542},"metrics":{"generation":36.90036900369004,"source":"computed"},"tokens":{"total":120,"input":100,"output":20,"reasoning":0,"cache":{"write":0,"read":0}},"cost":0}');
CREATE TABLE `project` (
          `id` text PRIMARY KEY,
          `worktree` text NOT NULL,
          `vcs` text,
          `name` text,
          `icon_url` text,
          `icon_url_override` text,
          `icon_color` text,
          `time_created` integer NOT NULL,
          `time_updated` integer NOT NULL,
          `time_initialized` integer,
          `sandboxes` text NOT NULL,
          `commands` text
        );
INSERT INTO "project" VALUES('5ac94f85f86c32d00df3e1dcfccb536d7d180896','/home/dev/work/shop','git',NULL,NULL,NULL,NULL,1798707215732,1798707215732,NULL,'[]',NULL);
CREATE TABLE `session` (
          `id` text PRIMARY KEY,
          `project_id` text NOT NULL,
          `workspace_id` text,
          `parent_id` text,
          `slug` text NOT NULL,
          `directory` text NOT NULL,
          `path` text,
          `title` text NOT NULL,
          `version` text NOT NULL,
          `share_url` text,
          `summary_additions` integer,
          `summary_deletions` integer,
          `summary_files` integer,
          `summary_diffs` text,
          `metadata` text,
          `cost` real DEFAULT 0 NOT NULL,
          `tokens_input` integer DEFAULT 0 NOT NULL,
          `tokens_output` integer DEFAULT 0 NOT NULL,
          `tokens_reasoning` integer DEFAULT 0 NOT NULL,
          `tokens_cache_read` integer DEFAULT 0 NOT NULL,
          `tokens_cache_write` integer DEFAULT 0 NOT NULL,
          `revert` text,
          `permission` text,
          `agent` text,
          `model` text,
          `time_created` integer NOT NULL,
          `time_updated` integer NOT NULL,
          `time_compacting` integer,
          `time_archived` integer,
          CONSTRAINT `fk_session_project_id_project_id_fk` FOREIGN KEY (`project_id`) REFERENCES `project`(`id`) ON DELETE CASCADE
        );
INSERT INTO "session" VALUES('ses_d34b1ebcbffePRnyTHB4u74R7x','5ac94f85f86c32d00df3e1dcfccb536d7d180896',NULL,NULL,'neon-wolf','/home/dev/work/shop','','New session - 2026-12-31T08:53:41.556Z','7.7.9',NULL,1,1,1,NULL,NULL,0.0,500,100,0,0,0,NULL,'[{"permission":"question","pattern":"*","action":"deny"},{"permission":"suggest","pattern":"*","action":"deny"},{"permission":"plan_enter","pattern":"*","action":"deny"},{"permission":"plan_exit","pattern":"*","action":"deny"}]','code','{"id":"mock-1","providerID":"mock","variant":"default"}',1798707221556,1798707261911,NULL,NULL);
INSERT INTO "session" VALUES('ses_d34b16f6bffe4TWAfXvUH7MPCL','5ac94f85f86c32d00df3e1dcfccb536d7d180896',NULL,'ses_d34b1ebcbffePRnyTHB4u74R7x','hidden-falcon','/home/dev/work/shop','','Find callers (@explore subagent)','7.7.9',NULL,0,0,0,NULL,NULL,0.0,100,20,0,0,0,NULL,'[{"permission":"suggest","pattern":"*","action":"deny"},{"permission":"plan_enter","pattern":"*","action":"deny"},{"permission":"plan_exit","pattern":"*","action":"deny"},{"permission":"repo_clone","action":"deny","pattern":"*"},{"permission":"question","action":"deny","pattern":"*"},{"permission":"todowrite","action":"deny","pattern":"*"},{"permission":"task","action":"deny","pattern":"*"}]','explore','{"id":"mock-1","providerID":"mock","variant":"default"}',1798707253396,1798707257736,NULL,NULL);
CREATE TABLE `session_message` (
          `id` text PRIMARY KEY,
          `session_id` text NOT NULL,
          `type` text NOT NULL,
          `seq` integer,
          `time_created` integer NOT NULL,
          `time_updated` integer NOT NULL,
          `data` text NOT NULL,
          CONSTRAINT `fk_session_message_session_id_session_id_fk` FOREIGN KEY (`session_id`) REFERENCES `session`(`id`) ON DELETE CASCADE
        );
