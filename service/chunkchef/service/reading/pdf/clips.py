"""How far an object reaches out of the paths that clip it."""

from collections.abc import Collection

from chunkchef.service.reading.pdf import fast_calls
from chunkchef.service.reading.pdf.fast_calls import Handle, ask_each
from chunkchef.service.reading.pdf.frames import Frame

# Points off the ends of a line of text, and off its head or foot.
Cut = tuple[float, float]


def cuts_of(items: Collection[Handle], frame: Frame) -> dict[Handle, Cut]:
    """Of those that are clipped. PDFium keeps no path that holds its object whole, so few are."""
    sizes = ask_each(fast_calls.clip_size, ask_each(fast_calls.clip_of, items))
    return {item: _cut(item, frame) for item, paths in zip(items, sizes, strict=True) if paths > 0}


def _cut(item: Handle, frame: Frame) -> Cut:
    x0, y0, x1, y1 = fast_calls.bounds_of(item)
    clip, across, down = fast_calls.clip_of(item), 0.0, 0.0
    for path in range(fast_calls.clip_size(clip)):
        numbers = range(fast_calls.clip_segment_count(clip, path))
        points = [fast_calls.point_of(fast_calls.clip_segment_at(clip, path, at)) for at in numbers]
        xs, ys = zip(*points or [(0, 0)], strict=True)
        across, down = max(across, min(xs) - x0, x1 - max(xs)), max(down, min(ys) - y0, y1 - max(ys))
    return (down, across) if frame.quarters % 2 else (across, down)
