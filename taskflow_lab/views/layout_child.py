"""Run Graphviz on the DOT texts that arrive on stdin. This file is a script, run by `layout.py`."""

import json
import sys

if __name__ == "__main__":
    sys.path.append(sys.argv[1])
    import pygraphviz

    texts = json.load(sys.stdin.buffer)
    drawn = (pygraphviz.AGraph(string=text).draw(format=sys.argv[2], prog="dot") for text in texts)
    json.dump([result.decode() for result in drawn], sys.stdout)
