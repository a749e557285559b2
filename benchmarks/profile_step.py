"""Prints where a training step's time goes, by kind of op.

python -m benchmarks.profile_step CONFIG_NAME [--bfloat16]
"""

from __future__ import annotations

import argparse
import collections
import statistics
import time
from pathlib import Path

from benchmarks import measuring
from object_detection.common import console
from object_detection.common.errors import Findings
from object_detection.config import loader, scripts, sources
from object_detection.config.pipeline import Source
from object_detection.system import onednn

STEPS = 8


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", help="a benchmark's name, or a project's pipeline.config")
    parser.add_argument("--bfloat16", action="store_true")
    parser.add_argument("--nodes", type=int, default=0, help="also list this many single ops")
    flags, findings = parser.parse_args(), Findings()
    is_file = flags.name.endswith(".config")
    text = (
        Path(flags.name).read_text(encoding="utf-8")
        if is_file
        else measuring.config_text(flags.name, use_bfloat16=flags.bfloat16)
    )
    pipeline = loader.examine(Source(flags.name), findings, watched=text.encode())
    size = pipeline.message.train_config.batch_size
    # This must come before TensorFlow loads.
    onednn.choose_for_training(pipeline.message.model.HasField("ssd"), size)
    from object_detection.engine import devices
    from object_detection.engine.step_graph import StepGraph
    from object_detection.inputs.batches import TrainingBatches
    from object_detection.inputs.dataset import RecordDataset
    from object_detection.system.runtime import tf

    data = sources.training_set(pipeline, findings)
    assert data is not None
    started, source = (
        time.monotonic(),
        TrainingBatches(
            pipeline.detector, pipeline.message.train_config, RecordDataset(data), size
        ),
    )
    batches = [source.after(0, step) for step in range(STEPS)]
    print(f"input: {(time.monotonic() - started) / STEPS:.3f} s a batch")
    started, layout = time.monotonic(), devices.choose(1, True, None, flags.bfloat16)
    graph = StepGraph(
        pipeline.message.model, pipeline.message.train_config, scripts.LEGACY, pipeline.place
    ).build(layout, size)
    with graph.graph.as_default():
        step = (graph.update(graph.gradients), graph.batch_norm_updates, graph.losses)
    print(f"building {len(graph.graph.get_operations())} ops: {time.monotonic() - started:.2f} s")
    feeds = [graph.feed(batch) | {graph.learning_rate: 1e-5} for batch in batches]
    config, times, trace = layout.session_config(graph.gains_from_fusing), [], tf.RunMetadata()
    with tf.Session(graph=graph.graph, config=config) as session:
        graph.loader.load(session, graph.completed({}, 0, 0))
        for feed in feeds * 2:
            started = time.monotonic()
            session.run(step, feed)
            times.append(time.monotonic() - started)
    print(f"first step: {times[0]:.2f} s; then {statistics.median(times[STEPS:]):.3f} s")
    config.inter_op_parallelism_threads = -1  # One op at a time, so that their times add up.
    with tf.Session(graph=graph.graph, config=config) as session:
        graph.loader.load(session, graph.completed({}, 0, 0))
        for feed in feeds[:3]:
            session.run(step, feed, tf.RunOptions(trace_level=tf.RunOptions.SOFTWARE_TRACE), trace)
    nodes = [node for device in trace.step_stats.dev_stats for node in device.node_stats]
    micros, counts = collections.Counter[str](), collections.Counter[str]()
    for node in nodes:
        kind = node.timeline_label.partition(" = ")[2].partition("(")[0]
        micros[kind] += node.all_end_rel_micros
        counts[kind] += 1
    rows = [(kind, counts[kind], f"{total / 1000:.1f}") for kind, total in micros.most_common(20)]
    print(
        console.table(
            ("op", "count", "ms"), [*rows, ("all", len(nodes), f"{micros.total() / 1000:.1f}")]
        )
    )
    for node in sorted(nodes, key=lambda node: -node.all_end_rel_micros)[: flags.nodes]:
        shapes = [
            [side.size for side in one.tensor_description.shape.dim] for one in node.output[:1]
        ]
        print(f"{node.all_end_rel_micros / 1000:.1f} ms {shapes} {node.timeline_label[:110]}")


if __name__ == "__main__":
    main()
