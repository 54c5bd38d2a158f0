"""A study's folder: what it is for, and every chunk that has finished.

``chunks/T-S-START-STOP.npz`` holds the replicates START to STOP - 1 of truth T and size S, counted
from 0. Its arrays are ``values``, ``flagged``, ``notes``, ``task`` and ``format_version``, and the
``study``, ``release`` and ``run`` that wrote it. ``.lock`` is empty, and need never be deleted.

In format 1, a ``glm`` stands for its Laplace approximation, and the errors of real data in
``results.nc`` are about those rows alone.
"""

import io
import json
import operator
import uuid
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from filelock import FileLock, Timeout

from bayesridge import __version__
from bayesridge._base.files import SCRATCH_GLOB, PathLike, atomic_path, check_outputs
from bayesridge.errors import InputError, warn
from bayesridge.learners.glm import approximated
from bayesridge.study.chunk import Chunk, Task
from bayesridge.study.identity import describe, digest
from bayesridge.study.migration import matches_older
from bayesridge.study.plan import Plan

FORMAT_VERSION = 3
MANIFEST, LOCK, CHUNKS = "study.json", ".lock", "chunks"
RESULTS, SUMMARY = "results.nc", "summary.csv"
_ANY_NUMBER = {"replicates": None}


class Stored(NamedTuple):
    """A chunk from a file, with the study, release and run that wrote it.

    The first release recorded none of the three, so they are empty in its chunks.
    """

    chunk: Chunk
    path: Path
    study: str
    release: str
    run: str


@contextmanager
def open_store(folder: PathLike, plan: Plan) -> Iterator["Store"]:
    """Yield the plan's store in a new or matching folder, which no other run can use meanwhile."""
    store = Store(Path(folder), plan)
    lock = FileLock(store.folder / LOCK, timeout=0)
    try:
        try:
            # Once before locking, so that a refused folder gains no lock file.
            store.check()
            store.folder.mkdir(parents=True, exist_ok=True)
            lock.acquire()
            store.prepare()
        except Timeout:
            raise InputError(
                f"Another study is running in {folder}. Wait for it to end, or name a new folder."
            ) from None
        except OSError as error:
            raise InputError(f"Cannot use {folder}: {error.strerror}. Name another.") from None
        yield store
    finally:
        lock.release()


class Store:
    """``study.json`` names the plan, and ``chunks/`` holds one NumPy archive for each chunk."""

    def __init__(self, folder: Path, plan: Plan) -> None:
        self.folder, self._plan, self._description = folder, plan, describe(plan)
        #: A folder keeps the format that it was made in.
        self.version = FORMAT_VERSION
        self._chunks, self._manifest = folder / CHUNKS, folder / MANIFEST
        self._run = uuid.uuid4().hex

    @cached_property
    def _study(self) -> str:
        """The digest of the plan. A replicate is the same however many others there are."""
        return digest(json.dumps(self._description | _ANY_NUMBER, sort_keys=True))

    def check(self) -> None:
        """Refuse a folder that holds anything but this study."""
        names = {p.name for p in self.folder.glob("*") if not p.match(SCRATCH_GLOB)} - {LOCK}
        if self._manifest.exists():
            self._check_manifest()
        elif names:
            raise InputError(f"{self.folder} holds files but no study. Name a new or empty folder.")

    def prepare(self) -> None:
        """Make the locked folder ready, and clear away what a killed run was writing."""
        self.check()
        if not self._manifest.exists():
            self.write_manifest()
        self._chunks.mkdir(exist_ok=True)
        for leftover in [*self.folder.glob(SCRATCH_GLOB), *self._chunks.glob(SCRATCH_GLOB)]:
            leftover.unlink(missing_ok=True)
        outputs = [self.folder / RESULTS, self.folder / SUMMARY, self._chunks / "first.npz"]
        check_outputs(outputs, [self._manifest])

    def write_manifest(self) -> None:
        content = {"format_version": self.version, "plan": self._description}
        with atomic_path(self._manifest) as scratch:
            scratch.write_text(json.dumps(content, indent=1), encoding="utf-8")

    def _check_manifest(self) -> None:
        try:
            stored = json.loads(self._manifest.read_text(encoding="utf-8"))
            version, plan = int(stored["format_version"]), dict(stored["plan"])
        except (ValueError, KeyError, TypeError):
            raise InputError(f"{self._manifest} is not a study's. Name a new folder.") from None
        if version > FORMAT_VERSION:
            raise InputError(f"{self.folder} has the newer format {version}. Upgrade bayesridge.")
        plan, ours = plan | _ANY_NUMBER, describe(self._plan) | _ANY_NUMBER
        is_same = operator.eq if version > 2 else matches_older
        changed = [key for key in plan | ours if not is_same(plan.get(key), ours.get(key))]
        if changed:
            message = (
                f"{self.folder} belongs to another study, which differs in: {', '.join(changed)}. "
                "Name a new folder, or delete that one."
            )
            if {"truths", "learners", "seed"} & set(changed):
                message += (
                    " If you changed nothing, look for a value that is random and has no seed, or "
                    "that fit leaves on a learner."
                )
            raise InputError(message)
        # The chunks are stamped with the folder's own description.
        self.version = version
        self._description = plan | {"replicates": self._plan.replicates}

    def plan(self) -> Plan:
        """Return the plan as the folder's format means it. In format 1, a GLM is approximated."""
        stated = self._plan.learners
        learners = {name: approximated(learner) for name, learner in stated.items()}
        if self.version > 1 or all(learners[name] is stated[name] for name in stated):
            return self._plan
        warn(
            f"In {self.folder}, a GLM stands for its Laplace approximation, as it did when the "
            "folder was made. For the posterior itself, name a new folder."
        )
        return replace(self._plan, learners=learners)

    def write(self, chunk: Chunk) -> None:
        name = "-".join(map(str, chunk.task)) + ".npz"
        arrays: dict[str, Any] = chunk._asdict() | {"notes": np.array(chunk.notes, dtype=str)}
        with atomic_path(self._chunks / name) as scratch, scratch.open("wb") as file:
            np.savez(
                file,
                format_version=self.version,
                study=self._study,
                release=__version__,
                run=self._run,
                **arrays,
            )

    def read(self) -> Iterator[Stored]:
        """Yield the stored replicates that the plan asks for. Any others stay in their files."""
        for path in sorted(self._chunks.glob("[0-9]*.npz")):
            try:
                content = path.read_bytes()
            except OSError as error:
                raise InputError(f"Cannot read {path}: {error.strerror}.") from None
            try:
                stored = _unpack(content, path)
            except Exception:  # zipfile and NumPy raise almost any kind on damaged bytes
                warn(f"{path} is damaged, so its replicates are computed again.")
                path.unlink()
                continue
            if stored.study not in ("", self._study) or not self._fits(stored.chunk):
                raise InputError(f"{path} belongs to another study. Move it out of the folder.")
            if stored.chunk.task.start < self._plan.replicates:
                yield stored._replace(chunk=stored.chunk.before(self._plan.replicates))

    def set_aside(self, chunks: list[Path]) -> Path:
        """Move these chunks, and the results made from them, to a new folder that is returned."""
        place = self.folder / f"superseded-{self._run[:8]}"
        try:
            place.mkdir()
            for path in filter(
                Path.exists, [self.folder / RESULTS, self.folder / SUMMARY, *chunks]
            ):
                path.rename(place / path.name)
        except OSError as error:
            raise InputError(f"Cannot use {self.folder}: {error.strerror}. Name another.") from None
        return place

    def _fits(self, chunk: Chunk) -> bool:
        plan, (truth, size, start, stop) = self._plan, chunk.task
        return (
            chunk.values.shape == (len(plan.learners), len(plan.measured), stop - start)
            and truth < len(plan.truths)
            and size < len(plan.sizes)
        )


def replicates_in(folder: Path) -> int:
    """Return the number of replicates behind a study folder's results, or 0 if it has none."""
    plan = json.loads((folder / MANIFEST).read_text(encoding="utf-8"))["plan"]
    return int(plan.get("replicates", 0)) if (folder / RESULTS).exists() else 0


def _unpack(content: bytes, path: Path) -> Stored:
    # NumPy meets a checksum only if it reads to the end, which a damaged shape can prevent.
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if archive.testzip() is not None:
            raise zipfile.BadZipFile
    with np.load(io.BytesIO(content), allow_pickle=False) as saved:
        truth, size, start, stop = saved["task"].tolist()
        task = Task(truth, size, start=start, stop=stop)
        chunk = Chunk(task, saved["values"], saved["flagged"], saved["notes"].tolist())
        stamp = {key: str(saved.get(key, "")) for key in ("study", "release", "run")}
        return Stored(chunk, path, **stamp)
