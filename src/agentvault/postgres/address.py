"""A server's URL without its password, and the settings that libpq would take from the caller."""

import os
import re
from pathlib import Path
from urllib.parse import unquote

from agentvault.core.errors import InvalidInput
from agentvault.core.machine import Machine

PGPASS_ADVICE = (
    "Put the line HOST:PORT:DATABASE:ROLE:PASSWORD in ~/.pgpass, and run `chmod 600 ~/.pgpass`. "
    r"On Windows, the file is %APPDATA%\postgresql\pgpass.conf."
)
_NOT_A_URL = "That is not a server's URL. Write it as postgresql://ROLE@HOST:PORT/DATABASE."
_SCHEME = re.compile(r"postgres(?:ql)?://")
_OPTIONS = re.compile(r"\?[\w%]+=")
_SECRET_OPTION = re.compile(r"password|secret|^scram_", re.I)


def without_password(url: str) -> str:
    """No error quotes the URL, as libpq's own would."""
    from psycopg import ProgrammingError
    from psycopg.conninfo import conninfo_to_dict

    scheme = _SCHEME.match(url)
    if not scheme:
        raise InvalidInput(_NOT_A_URL)
    rest = url[scheme.end() :]
    start = _OPTIONS.search(rest)
    place, options = (rest[: start.start()], rest[start.start() + 1 :]) if start else (rest, "")
    # People leave an "@" or a "/" in a password unescaped, so the last "@" counts.
    login, at, server = place.rpartition("@")
    if not at and "@" in options and re.match(r"[^/\[]*:(?!\d+(?:[/,]|$))", place):
        raise InvalidInput(_NOT_A_URL)  # What looks like options is the rest of a password.
    kept = [each for each in options.split("&") if not _SECRET_OPTION.search(unquote(each.partition("=")[0]))]
    address = f"{scheme[0]}{login.partition(':')[0]}{at}{server}?{'&'.join(kept)}".rstrip("?")
    try:
        ports = str(conninfo_to_dict(address).get("port", ""))
    except (ProgrammingError, UnicodeError):
        raise InvalidInput(_NOT_A_URL) from None
    if not re.fullmatch(r"[\d,]*", ports):
        raise InvalidInput(_NOT_A_URL)
    return address


def callers_settings(machine: Machine, address: str) -> dict[str, str]:
    """libpq reads this process's variables, which in the daemon are not the caller's."""
    from psycopg import pq
    from psycopg.conninfo import conninfo_to_dict

    settings = {}
    if machine.home != Path.home() and machine.platform != "win32" and "PGPASSFILE" not in os.environ:
        settings["passfile"] = str(machine.home / ".pgpass")
    for option in pq.Conninfo.parse(b""):
        variable = (option.envvar or b"").decode()
        if machine.env.get(variable) and machine.env[variable] != os.environ.get(variable):
            settings[option.keyword.decode()] = machine.env[variable]
    given = conninfo_to_dict(address)
    if "service" in given or "PGSERVICE" in machine.env:  # A service's settings come before the variables.
        settings = {name: settings[name] for name in settings.keys() & {"service", "password", "passfile"}}
    return {name: value for name, value in settings.items() if name not in given}
