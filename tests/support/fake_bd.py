"""A stand-in for `bd` that answers as the source of 1.x does. integration/test_real_bd.py runs the real 0.62.

Its database is rows.json in the .beads folder. BD_FAIL names arguments to refuse, BD_KILL arguments at which its
caller dies, and BD_LOSE arguments that it accepts and does not store.
"""

import _json  # `json` loads `re`, which would double the time that each call takes.
import os
import sys


class Parsing:
    strict, object_hook, object_pairs_hook, parse_constant, parse_float, parse_int = True, None, None, None, float, int


def from_json(text):
    return _json.make_scanner(Parsing)(text, 0)[0]


def to_json(value):
    encode = _json.make_encoder(None, None, _json.encode_basestring_ascii, None, ": ", ", ", False, False, False)
    return "".join(encode(value, 0))


def answer(content, status=0):
    enveloped = os.environ.get("BD_JSON_ENVELOPE")
    print(to_json({"schema_version": 1, "data": content} if enveloped else content | {"schema_version": 1}))
    sys.exit(status)


def main(arguments):
    def is_named_by(variable):
        return os.environ.get(variable, "\0") in " ".join(arguments)

    assert arguments[0] == "--sandbox"
    folder = os.environ["BEADS_DIR"]
    while not os.path.exists(f"{folder}/rows.json"):  # Like bd, fall back on the nearest database above.
        if folder == "/.beads":
            sys.exit("Error: no beads database found")
        folder = os.path.join(os.path.dirname(os.path.dirname(folder)), ".beads")
    with open(f"{folder}/rows.json") as file:
        rows = from_json(file.read())
    if is_named_by("BD_KILL"):
        os.kill(os.getppid(), 9)
        return
    if is_named_by("BD_FAIL"):
        answer({"error": "database is locked"}, 1)
    split = arguments.index("--") if "--" in arguments else len(arguments)
    command, values = [word for word in arguments[:split] if word[0] != "-"], arguments[split + 1 :]
    match command:
        case ["where"]:
            answer({"path": folder})
        case ["kv", "list"]:
            answer(rows)
        case ["config", "get", name]:
            answer({"key": name, "value": os.environ.get("BD_" + name.upper().replace(".", "_").replace("-", "_"), "")})
        case ["recall"]:
            value = rows.get(f"memory.{values[0]}")
            answer({"found": value is not None, "value": value or ""}, int(value is None))
        case ["export"]:
            if os.path.exists(f"{folder}/export.jsonl"):
                with open(f"{folder}/export.jsonl") as file:
                    print(file.read(), end="")
            return
        case ["kv", _] if values[0].startswith("memory."):
            answer({"error": "reserved prefix"}, 1)
        case ["kv", "set"] if len(values[1].encode()) <= 65_535:
            rows[values[0]] = values[1]
        case ["kv", "clear"]:
            rows.pop(values[0], None)
        case ["remember"]:
            rows["memory." + arguments[split - 1].removeprefix("--key=")] = values[0]
        case ["forget"]:
            del rows[f"memory.{values[0]}"]
        case _:
            answer({"error": "refused"}, 1)
    if not is_named_by("BD_LOSE"):
        with open(f"{folder}/rows.json", "w") as file:
            file.write(to_json(rows))
    answer({})


if __name__ == "__main__":
    main(sys.argv[1:])
