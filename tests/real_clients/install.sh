#!/bin/bash
# install.sh FOLDER: the clients that these tests run. It needs npm, micromamba and Node 22.19 or newer.
set -euo pipefail
folder=${1:?Name a folder outside /home.}
mkdir -p "$folder"/{one,two,node/bin}
# The tests run with a PATH of their own.
[ -e "$folder/node/bin/node" ] || ln -s "$(node -p process.execPath)" "$folder/node/bin/node"
npm install --prefix "$folder/one" --save-exact @anthropic-ai/claude-code@2.1.358 @openai/codex@0.177.3 \
  opencode-ai@1.19.5 @earendil-works/pi-coding-agent@1.10.0 @google/gemini-cli@0.72.0
# Both versions of OpenCode are called `opencode`.
npm install --prefix "$folder/two" --save-exact @opencode/cli@2.2.5
npm install --prefix "$folder/copilot" --save-exact @github/copilot@1.0.102
npm install --prefix "$folder/qwen" --save-exact @qwen-code/qwen-code@0.24.4
npm install --prefix "$folder/goose" --save-exact @aaif/goose-binary-linux-x64@1.52.0
mkdir -p "$folder/goose/node_modules/.bin"
ln -sf ../@aaif/goose-binary-linux-x64/bin/goose "$folder/goose/node_modules/.bin/goose"
npm install --prefix "$folder/kimi" --save-exact @moonshot-ai/kimi-code@2.1.0
npm install --prefix "$folder/openclaw" --save-exact openclaw@2026.9.6
python3 -m venv "$folder/hermes/venv"
"$folder/hermes/venv/bin/pip" install hermes-agent==0.19.0
npm install --prefix "$folder/cline" --save-exact cline@3.0.76
# Kilo's program without its launcher.
npm install --prefix "$folder/kilo" --save-exact @kilocode/cli-linux-x64@7.7.9
mkdir -p "$folder/kilo/node_modules/.bin"
ln -sf ../@kilocode/cli-linux-x64/bin/kilo "$folder/kilo/node_modules/.bin/kilo"
npm install --prefix "$folder/continue" --save-exact @continuedev/cli@1.5.47
micromamba create --yes --prefix "$folder/crush" --channel conda-forge crush=0.46.1
npm install --prefix "$folder/droid" --save-exact @factory/cli-linux-x64@0.225.2
mkdir -p "$folder/droid/node_modules/.bin"
ln -sf ../@factory/cli-linux-x64/bin/droid "$folder/droid/node_modules/.bin/droid"
python3 -m venv "$folder/aider/venv"
"$folder/aider/venv/bin/pip" install aider-chat==0.86.2
