"""Reads each export with its consumer, or with that consumer's own schema."""

import csv
import json
import re
import sys
from collections import defaultdict
from dataclasses import dataclass, field
from decimal import Decimal
from pathlib import Path

from command import execute
from perfetto.protos.perfetto.trace.perfetto_trace_pb2 import Trace, TracePacket, TrackEvent


@dataclass
class Slice:
    profile: str
    track: str
    name: str
    category: str
    start: int
    duration: int = 0
    facts: dict = field(default_factory=dict)
    launches: list = field(default_factory=list)
    launched_as: list = field(default_factory=list)
    inside: int = field(default=0, compare=False)  # The time of the slices that it holds.


def strict_json(path, **options):
    def refuse(word):
        raise ValueError(word)

    return json.loads(path.read_bytes().decode("utf-8"), parse_constant=refuse, **options)


def perfetto(path):
    """Holds the trace to the rules of tracks and interning, too."""
    trace = Trace.FromString(path.read_bytes())
    size = trace.ByteSize()
    trace.DiscardUnknownFields()
    assert trace.ByteSize() == size
    tracks, sequences, slices = {}, {}, []
    stacks, latest = defaultdict(list), defaultdict(int)
    for packet in trace.packet:
        if packet.sequence_flags & TracePacket.SEQ_INCREMENTAL_STATE_CLEARED:
            sequences[packet.trusted_packet_sequence_id] = defaultdict(dict)
        texts = sequences[packet.trusted_packet_sequence_id]
        for kind, entries in packet.interned_data.ListFields():
            for entry in entries:
                assert entry.iid not in {0, *texts[kind.name]}
                text = entry.str.decode() if hasattr(entry, "str") else entry.name
                texts[kind.name][entry.iid] = text
        if packet.HasField("track_descriptor"):
            assert packet.track_descriptor.uuid not in tracks
            tracks[packet.track_descriptor.uuid] = packet.track_descriptor
        if not packet.HasField("track_event"):
            continue
        event = packet.track_event
        track, stack = tracks[event.track_uuid], stacks[event.track_uuid]
        assert packet.timestamp >= latest[track.uuid]
        latest[track.uuid] = packet.timestamp
        if event.type == TrackEvent.TYPE_SLICE_END:
            done = stack.pop()
            done.duration = packet.timestamp - done.start
            if stack:
                stack[-1].inside += done.duration
            continue
        assert event.type == TrackEvent.TYPE_SLICE_BEGIN
        names, values = texts["debug_annotation_names"], texts["debug_annotation_string_values"]
        slices.append(
            Slice(
                tracks[track.parent_uuid].name,
                track.name,
                texts["event_names"][event.name_iid],
                "".join(texts["event_categories"][iid] for iid in event.category_iids),
                packet.timestamp,
                facts={
                    names[a.name_iid]: values[a.string_value_iid] for a in event.debug_annotations
                },
                launches=list(event.flow_ids),
                launched_as=list(event.terminating_flow_ids),
            )
        )
        stack.append(slices[-1])
    assert not any(stacks.values())
    return slices


def chrome(path):
    """Flows are numbered as in the Perfetto trace."""
    processes, threads, slices = {}, {}, []
    for event in strict_json(path, parse_float=Decimal)["traceEvents"]:
        phase, pid = event["ph"], event["pid"]
        time = int(event.get("ts", 0) * 1000)
        if phase == "M" and event["name"] == "process_name":
            processes[pid] = event["args"]["name"]
        elif phase == "M" and event["name"] == "thread_name":
            threads[event["tid"]] = event["args"]["name"]
        elif phase in "Xb":
            track = threads[event["tid"]] if phase == "X" else "Runs"
            slices.append(Slice(processes[pid], track, event["name"], event["cat"], time))
            slices[-1].duration = int(event.get("dur", 0) * 1000)
            slices[-1].facts = event["args"]
        elif phase == "e":
            assert event["name"] == slices[-1].name
            slices[-1].duration = time - slices[-1].start
        elif phase in "sf":
            assert (time, threads[event["tid"]]) == (slices[-1].start, slices[-1].track)
            flows = slices[-1].launches if phase == "s" else slices[-1].launched_as
            flows.append(event["id"] + (1 << 32))
        else:
            assert event["name"] == "process_labels"
    return slices


def pprof(path, *flags):
    (program,) = Path("/usr/lib/go-1.19/pkg/tool").glob("*/pprof")
    done = execute(program, "-unit=ns", "-nodefraction=0", *flags, path)
    assert done.stderr == ""
    return done.stdout


def pprof_top(path, column="self"):
    """Each frame's own time, and that with all that is below it."""
    top = pprof(path, "-top", f"-sample_index={column}")
    rows = re.findall(r"^ *(\d+)(?:ns)? +\S+% +\S+% +(\d+)(?:ns)? +\S+%  (.*)$", top, re.MULTILINE)
    return {name: (int(flat), int(whole)) for flat, whole, name in rows}


def folded(path):
    lines = [line.rsplit(" ", 1) for line in path.read_bytes().decode().splitlines()]
    stacks = {tuple(stack.split(";")): int(count) for stack, count in lines}
    assert len(stacks) == len(lines)
    return stacks


def table(path):
    with path.open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file, strict=True))
    assert all(None not in row and None not in row.values() for row in rows)
    return rows


def overlays(*models_and_overlays):
    """For each pair, the microseconds that land on a node of one of the model's graphs."""
    # In a process of its own, as the adapter holds a copy of TensorFlow.
    return json.loads(execute(sys.executable, __file__, *models_and_overlays).stdout)


def _keys_of(model):
    """Model Explorer looks a key up among the output tensors' names and the nodes' ids."""
    from model_explorer.builtin_tflite_flatbuffer_adapter import BuiltinTfliteFlatbufferAdapter
    from model_explorer_onnx.main import ONNXAdapter

    if model.endswith(".onnx"):
        graphs = ONNXAdapter().convert(model, {})["graphs"]
        return {node.id for graph in graphs for node in graph.nodes}
    (collection,) = BuiltinTfliteFlatbufferAdapter().convert(model, {})["graphCollections"]
    return {
        pair["value"]
        for graph in collection.graphs
        for node in graph["nodes"]
        for output in node["outputsMetadata"]
        for pair in output["attrs"]
        if pair["key"] == "tensor_name"
    }


def _placed(model, overlay):
    import dacite
    from model_explorer.node_data_builder import GraphNodeData

    data = dacite.from_dict(GraphNodeData, strict_json(Path(overlay)), dacite.Config(strict=True))
    keys = _keys_of(model)
    return {key: result.value for key, result in data.results.items() if key in keys}


if __name__ == "__main__":
    print(json.dumps(list(map(_placed, sys.argv[1::2], sys.argv[2::2]))))
