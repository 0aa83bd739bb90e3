"""Lists the ops of TTNN IR with their results' placements: `%1 = exp(%0) -> block 8x8 "name"`."""

import re
import sys

text = sys.stdin.read()
placements = {}
for line in text.splitlines():
    if found := re.match(r"(#\w+) = #ttnn.ttnn_layout<.*?<(\d+x\d+)[>,].*#(dram|l1|system)", line):
        alias, grid, memory = found.groups()
        scheme = re.search(r"<(\w+)_sharded>", line)
        pages = "" if ".tile<" in line else " row_major"
        placements[alias] = (f"{scheme[1]} {grid}" if scheme else memory) + pages
    elif found := re.match(r'\s*(%\S+ = )?"(?:ttnn\.)?([\w.]+)"(\(.*?\))', line):
        results = re.findall(r"(#ttnn_layout\d*)>", line.rpartition(") -> ")[2])
        placed = " -> " + ", ".join(placements[alias] for alias in results) if results else ""
        name = re.search(r'loc\((".*")\)', line)
        frees = " frees its input" if "deallocate_activation = true" in line else ""
        print(f"{found[1] or ''}{found[2]}{found[3]}{placed}{frees}", name[1] if name else "")
    elif found := re.match(r"\s*(func.func @\w+|return[^:]*)", line):
        print(found[1])
