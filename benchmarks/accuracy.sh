#!/usr/bin/env bash
# The figures of docs/models.md, from the commands that a user runs, on the public test splits.
#   bash benchmarks/accuracy.sh DATA
set -euo pipefail
data=$1
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT

# run COMMAND LABELS [OPTION...]: the command's JSON lines for the images of a label file.
run() {
    python -c 'import json, pathlib, sys
labels = pathlib.Path(sys.argv[1])
for image in json.loads(labels.read_bytes())["images"]:
    print(labels.parent / image["file_name"], end="\0")' "$data/$2" |
        xargs -0 cariesight "$1" --json "${@:3}" >"$scratch/lines.jsonl"
    echo "== $1 $2"
    grep -oE '"status": "\w+", "kind": "\w+"|"problem": ("\w+"|null)' "$scratch/lines.jsonl" | sort | uniq -c
}

score() { cariesight evaluate "$data/$1" "$scratch/lines.jsonl" "${@:2}"; }

run detect panoramic-caries/test.json --threshold 0.05
score panoramic-caries/test.json --threshold panoramic-caries
score panoramic-caries/test.json --threshold panoramic-caries --iou 0.5
run detect panoramic-external/test.json --threshold 0.05
score panoramic-external/test.json --threshold panoramic-caries --protocol centre
run detect panoramic-teeth/test.json
score panoramic-teeth/test.json --protocol region --margin 0.05
# Numbers are unreliable in the sixth category, mostly children: count those given, score the rest.
grep cate6- "$scratch/lines.jsonl" | while read -r line; do grep -o '"number": "' <<<"$line" | wc -l || true; done
python "$(dirname "$0")/../scripts/teeth_labels.py" "$data" "$scratch/teeth"
cariesight evaluate "$scratch/teeth/test.json" "$scratch/lines.jsonl" --protocol numbering
run detect bitewing-crowns/test.json
cariesight detect "$data/bitewing-samples/images" --json | grep -o '"kind": "[a-z]*"'

cariesight detect "$data/bitewing-samples/images" --json --assume panoramic --threshold 0.05 >"$scratch/lines.jsonl"
score bitewing-samples/annotations.json --classes decay=caries --threshold panoramic-caries --bootstrap 0

run gate photo-mouths/test.json
score photo-mouths/test.json --protocol gate
run gate photo-caries/test.json
run detect photo-caries/test.json --threshold 0.05
score photo-caries/test.json --threshold photo-caries --classes tooth=drop
score photo-caries/test.json --threshold photo-caries --protocol tooth
