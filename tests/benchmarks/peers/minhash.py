"""Near duplicates with datasketch, each candidate checked exactly."""

import json
import sys
from pathlib import Path

from datasketch import MinHash, MinHashLSH
from windows import similar, windows

texts = Path(sys.argv[1], "texts.txt").read_text().splitlines()
# The bands that `threshold=0.8` picks miss most pairs at the threshold. These find 98% of them, as triage does.
index, pairs = MinHashLSH(num_perm=128, params=(18, 7)), []
encoded = ([window.encode() for window in windows(text)] for text in texts)
for later, signature in enumerate(MinHash.generator(encoded, num_perm=128)):
    pairs += [(earlier, later) for earlier in index.query(signature) if similar(texts[earlier], texts[later])]
    index.insert(later, signature)
print(json.dumps(pairs))
