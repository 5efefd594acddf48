"""Times cohist on folders of images, beside tifffile, OpenCV and Pillow on a thread for each core.

python bench/images.py build/cohist

Each method is a whole process on cached files, and all must give the same counts. For the peers,
the table also has the time after Python has started and imported them. A missing peer is left out,
and so is a folder whose format nothing here can write.
"""

import argparse
import importlib
import importlib.util
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

sys.path.append(str(Path(__file__).parent / "python"))
from timing import medians

CORES = len(os.sched_getaffinity(0))
PEERS = {"tifffile": "tifffile", "OpenCV": "cv2", "Pillow": "PIL.Image"}


@dataclass(frozen=True)
class Format:
    name: str
    ending: str
    bits: int
    compression: str | None = None

    def peers(self) -> list[str]:
        first = "tifffile" if self.ending == ".tif" else "Pillow"
        peers = [peer for peer in (first, "OpenCV") if has(PEERS[peer])]
        lacks_codec = self.compression == "lzw" and not has("imagecodecs")
        return [peer for peer in peers if not (lacks_codec and peer == "tifffile")]

    def writer(self) -> Callable[[Path, NDArray[Any]], object] | None:
        if "tifffile" in self.peers():
            return partial(
                importlib.import_module("tifffile").imwrite, compression=self.compression
            )
        if "Pillow" not in self.peers():
            return None
        pillow = importlib.import_module("PIL.Image")
        return lambda path, pixels: pillow.fromarray(pixels).save(path, compress_level=1)


FORMATS = [
    Format("TIFF", ".tif", 12),
    Format("TIFF deflate", ".tif", 12, "zlib"),
    Format("TIFF LZW", ".tif", 12, "lzw"),
    Format("PNG", ".png", 12),
    Format("JPEG", ".jpg", 8),
]


def has(module: str) -> bool:
    return importlib.util.find_spec(module.partition(".")[0]) is not None


def slices(pixels: NDArray[Any]) -> Iterator[NDArray[Any]]:
    """They fit a cache, and no count in them is too large for calcHist's floats."""
    flat = pixels.ravel()
    return (flat[first : first + 2**18] for first in range(0, flat.size, 2**18))


def run_peer(peer: str, folder: Path, bins: int) -> None:
    library = importlib.import_module(PEERS[peer])
    start = time.perf_counter()
    paths = sorted(folder.iterdir())
    if peer == "OpenCV":
        library.setNumThreads(1)

    def count(path: Path) -> NDArray[np.int64]:
        if peer == "OpenCV":
            pixels = library.imread(str(path), library.IMREAD_UNCHANGED)
            each = (library.calcHist([s], [0], None, [bins], [0, bins]) for s in slices(pixels))
        else:
            if peer == "tifffile":
                pixels = library.imread(path, maxworkers=max(CORES // len(paths), 1))
            else:
                pixels = np.asarray(library.open(path))
            each = (np.bincount(part, minlength=bins) for part in slices(pixels))
        return sum((part.ravel().astype(np.int64) for part in each), np.zeros(bins, np.int64))

    with ThreadPoolExecutor(CORES) as pool:
        counts = sum(pool.map(count, paths), np.zeros(bins, np.int64))
    print(json.dumps({"counts": counts.tolist(), "seconds": time.perf_counter() - start}))


def picture(side: int, bits: int) -> NDArray[Any]:
    """Smooth shapes and noise, so that it compresses about as a photograph does."""
    wave = np.sin(np.arange(side, dtype="f4") / 40)
    noise = np.random.default_rng(1).standard_normal((side, side), "f4")
    pixels: NDArray[Any] = (0.5 + 0.3 * np.outer(wave, wave) + 0.01 * noise) * 2**bits
    return pixels.astype("u2" if bits > 8 else "u1")


def race(program: str, form: Format, files: int, side: int, runs: int) -> None:
    title = f"{form.name}, {files} x {side}^2"
    write = form.writer()
    if write is None:
        print(f"{title:28} cannot be written here")
        return
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"{index}{form.ending}") for index in range(files)]
        write(paths[0], picture(side, form.bits))
        stored = paths[0].read_bytes()
        for path in paths[1:]:
            path.write_bytes(stored)
        bins = str(2**form.bits)
        axis = ["--bits", str(form.bits), "--bins", bins]
        commands = {"cohist": [program, "count", *map(str, paths), *axis, "--format", "json"]}
        for peer in form.peers():
            commands[peer] = [sys.executable, __file__, program, "--peer", peer, folder, bins]
        answers: list[list[Any]] = [[] for _ in commands]
        seconds = medians(
            [partial(subprocess.check_output, command) for command in commands.values()],
            runs,
            lambda index, output: answers[index].append(json.loads(output)),
        )
    counts = {tuple(answer["counts"]) for own in answers for answer in own}
    if len(counts) != 1 or sum(counts.pop()) != files * side**2:
        raise SystemExit(f"{title}: the counts differ")
    line = f"{title:28} cohist {seconds[0]:6.3f} s"
    for peer, median, own in zip(form.peers(), seconds[1:], answers[1:], strict=True):
        working = statistics.median(answer["seconds"] for answer in own)
        line += f" | {peer:8} {median:6.3f} s {median / seconds[0]:5.1f}x ({working:.3f} s)"
    print(line, flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description="Time cohist on folders of images.")
    parser.add_argument("program", help="the cohist command")
    parser.add_argument("--small", type=int, default=1000, help="images of 256 x 256")
    parser.add_argument("--large", type=int, default=4, help="images of 4096 x 4096")
    parser.add_argument("--runs", type=int, default=1, help="of each method; the median is shown")
    parser.add_argument("--peer", nargs=3, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.peer:
        peer, folder, bins = arguments.peer
        return run_peer(peer, Path(folder), int(bins))
    print(f"{CORES} cores; in brackets, without starting Python and importing")
    for files, side in ((arguments.small, 256), (arguments.large, 4096)):
        for form in FORMATS:
            race(arguments.program, form, files, side, arguments.runs)


if __name__ == "__main__":
    main()
