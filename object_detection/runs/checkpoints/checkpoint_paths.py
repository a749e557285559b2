"""From what a user writes for a checkpoint to its prefix. No TensorFlow."""

from __future__ import annotations

import re

from object_detection.common.errors import InputError
from object_detection.config import catalog as models
from object_detection.config import document, sources
from object_detection.runs import layout, lock, zoo_weights
from object_detection.runs.checkpoints import state_file, tf2_checkpoints
from object_detection.runs.checkpoints.bundle_index import TABLE_MAGIC
from object_detection.runs.run_folder import RunFolder
from object_detection.storage import files
from object_detection.zoo import catalog


def in_folder(folder: str) -> str | None:
    """Returns the prefix of the folder's current checkpoint, if it has one."""
    steps, state = layout.prefixes(folder), state_file.read(folder)
    if steps:
        is_newest = state is None or state.current == files.base_name(steps[max(steps)])
        settled = is_newest or lock.has_trainer(folder)
        requested = None if settled else RunFolder.read(folder).requested_step()
        step = max(steps) if requested is None else requested
        return steps.get(step) or layout.prefix(folder, step)
    names = files.names(folder)
    stems = {
        match[1] for name in names if (match := re.fullmatch(r"([^.].*)" + layout.SUFFIX, name))
    }
    stems = {one for one in stems if not tf2_checkpoints.is_blank(files.join(folder, one))}
    stems |= {name for name in names if name.endswith(".ckpt")}
    if state and state.current in stems:
        return files.join(folder, state.current)
    if len(stems) > 1:
        raise InputError(
            f"{folder}: holds several checkpoints ({', '.join(sorted(stems))}). Name one."
        )
    return files.join(folder, stems.pop()) if stems else None


def home(prefix: str) -> str:
    """Returns the folder that has a checkpoint's config, which TF2's exports keep further up."""
    folder = files.parent(prefix)
    is_inner = files.base_name(files.absolute(folder)) == layout.STATE
    if is_inner and not files.exists(files.join(folder, layout.CONFIG)):
        return files.parent(files.absolute(folder))
    return folder


def _is_single_file(path: str) -> bool:
    """Whether a path is a checkpoint in one file, as slim's classifiers are."""
    if not files.exists(path) or files.size(path) < 8:
        return False
    with files.opened(path) as file:
        file.seek(files.size(path) - 8)
        return file.read(8) == TABLE_MAGIC


def resolve(path: str, place: str) -> str:
    """Returns the prefix for a prefix, a file of it or its folder, which was written at `place`."""
    prefix = layout.stem(path)
    if sources.placeholder(path):
        raise InputError(f"{place}: {sources.not_found(path)}")
    if files.base_name(path) == layout.STATE and files.exists(path) and not files.is_folder(path):
        path = files.parent(path)
    if files.is_folder(path) and not files.exists(path + ".index"):
        nested = files.join(path, layout.STATE)  # TF2's zoo has a folder of this name.
        prefix = in_folder(path) or (files.is_folder(nested) and in_folder(nested)) or ""
        if not prefix:
            raise InputError(
                f"{place}: no checkpoint in {path}. Name a folder with model.ckpt files."
            )
    folder, stem = files.parent(prefix), re.escape(files.base_name(prefix))
    names = [f"{files.base_name(prefix)}.{suffix}" for suffix in ("index", layout.DATA)]
    if not all(files.exists(files.join(folder, name)) for name in names):  # A listing is slow.
        names = [name for name in files.names(folder) if re.fullmatch(stem + layout.SUFFIX, name)]
    for name in names:
        if document.is_lfs_pointer(files.read(files.join(folder, name), 100)):
            raise InputError(f"{place}: {files.join(folder, name)}: {document.LFS_POINTER}")
    if layout.is_complete(names) or _is_single_file(prefix):
        return prefix
    if names:
        lost = layout.DATA if any(name.endswith(".index") for name in names) else "index"
        raise InputError(
            f"{place}: {prefix}.{lost} is missing. A checkpoint needs its .index and .data files "
            "together: copy or download it again."
        )
    if files.exists(path):
        raise InputError(
            f"{place}: {path} is not a checkpoint. Unpack it if it is an archive, and name the "
            "model.ckpt in it."
        )
    others = sorted(name[:-6] for name in files.names(folder) if name.endswith(".index"))
    hint = f" That folder has: {', '.join(others[-10:])}." if others else ""
    raise InputError(f"{place}: {sources.not_found(path)}{hint}")


def resolve_weights(path: str, place: str) -> str:
    """Returns a checkpoint's prefix or a file of weights, and downloads zoo:NAME first."""
    if archive := catalog.find(path, place):
        found = zoo_weights.fetch(archive)
        return resolve(found, place) if archive.is_packed else found
    is_folder = files.is_folder(path)
    if models.weights_file(path) and not is_folder:
        if not files.exists(path):
            raise InputError(f"{place}: {sources.not_found(path)}")
        if document.is_lfs_pointer(files.read(path, 100)):
            raise InputError(f"{place}: {path}: {document.LFS_POINTER}")
        return path
    graph = files.join(path, "frozen_inference_graph.pb") if is_folder else path
    if not (graph.endswith(".pb") and files.exists(graph)):
        return resolve(path, place)
    # Our first release gave the weights in a frozen graph no names, but has a checkpoint beside it.
    is_ours = all(
        files.exists(files.join(files.parent(graph), n))
        for n in ("export.json", "model.ckpt.index")
    )
    if (is_folder or is_ours) and (prefix := in_folder(files.parent(graph))):
        return resolve(prefix, place)
    if document.is_lfs_pointer(files.read(graph, 100)):
        raise InputError(f"{place}: {graph}: {document.LFS_POINTER}")
    return graph
