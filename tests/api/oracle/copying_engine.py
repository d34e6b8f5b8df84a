"""Usage: [ID_ENDING:FAULT]... CASE.json, or without a case, the batch form."""

import json
import os
import signal
import sys
import time

faults = dict(word.split(":") for word in sys.argv[1:] if not word.endswith(".json"))


def answer(path, answered=0):
    with open(path) as file:
        case = json.load(file)
    reply = {"id": case["id"], **case["expected"]}
    match next((fault for ending, fault in faults.items() if case["id"].endswith(ending)), None):
        case "segfault":
            os.kill(os.getpid(), signal.SIGSEGV)
        case "tired" if answered:
            os._exit(9)
        case "hang":
            time.sleep(600)
        case "silent":
            return
        case "garbage":
            print("\x1b[31mloading")
            return
        case "status":
            print(json.dumps(reply))
            sys.exit("out of luck")
        case "twice":
            print(json.dumps(reply))
        case "flood":
            while True:
                print("x" * 10**6, end="")
        case "nan" | "wrong" as fault:
            reply["probabilities"]["0"] = float("nan") if fault == "nan" else 0.987654321
        case "unsupported":
            reply = {"id": case["id"], "unsupported": "not yet"}
    print(json.dumps(reply))


if sys.argv[-1].endswith(".json"):
    answer(sys.argv[-1])
else:
    for answered, line in enumerate(sys.stdin.readlines()):
        answer(json.loads(line)["path"], answered)
