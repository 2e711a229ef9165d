"""A release as a notebook shows it: counts, and a few rows beside their frames."""

import base64
import io
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import jinja2
from PIL import Image

from surglavi_hf._clock import clock_text
from surglavi_hf._errors import SurgLaViError
from surglavi_hf._media.picture import to_jpeg
from surglavi_hf._release.export.samples import Sample, Samples
from surglavi_hf._release.reader import Release as StoredRelease

_ROWS, _FRAMES, _THUMBNAIL, _QUALITY = 3, 5, 160, 80

# Jupyter leaves what has these classes alone. Otherwise a caption with two dollar signs becomes a formula.
_PAGE = jinja2.Environment(autoescape=True, trim_blocks=True).from_string("""\
<div class="tex2jax_ignore mathjax_ignore">
<p><b>{{ name }}</b>: {{ manifest.kind }} release. Videos: {{ "{:,}".format(manifest.videos | length) }}.
Licence: {{ manifest.license or "not stated" }}.</p>
<table>
<tr><th style="text-align:left">Config</th>{% for split in splits %}<th>{{ split }}</th>{% endfor %}</tr>
{% for config, entry in manifest.configs.items() %}
<tr><td style="text-align:left">{{ config }}</td>
{% for split in splits %}
<td>{{ "{:,}".format(entry.splits[split].rows) if split in entry.splits else "" }}</td>
{% endfor %}
</tr>
{% endfor %}
</table>
{% if dropped %}<p>Left out: {{ dropped | join(", ") }}</p>{% endif %}
<table>
{% for place, text, frames in rows %}
<tr>
<td style="text-align:left">{% for frame in frames %}<img src="data:image/jpeg;base64,{{ frame }}" \
alt="frame {{ loop.index }}" style="display:inline-block;margin:1px">{% endfor %}</td>
<td style="text-align:left;min-width:16em"><small>{{ place }}</small><br>{{ text }}</td>
</tr>
{% endfor %}
</table>
{% if note %}<p><small>{{ note }}</small></p>{% endif %}
</div>
""")


def release_html(name: str, release: StoredRelease, videos: Path | None) -> str:
    manifest, rows, note = release.manifest, [], None
    try:
        samples = Samples(release, None, videos, text_alone=True)
        rows = [_row(sample) for sample in _first(samples)]
        if not any(frames for _, _, frames in rows):
            note = next(iter(samples.failures.values()), "For frames, open the release with videos=.")
    except (SurgLaViError, OSError) as error:  # the counts are still worth showing
        note = str(error)
    splits = dict.fromkeys(split for entry in manifest.configs.values() for split in entry.splits)
    dropped = [f"{count:,} {reason}" for reason, count in manifest.dropped.items() if count]
    return _PAGE.render(name=name, manifest=manifest, splits=splits, dropped=dropped, rows=rows, note=note)


def _first(samples: Samples) -> Iterator[Sample]:
    return islice((sample for split in samples.splits for sample in samples.read(split)), _ROWS)


def _row(sample: Sample) -> tuple[str, str, list[str]]:
    start, end = (clock_text(round(1000 * sample.metadata[name])) for name in ("t_start", "t_end"))
    count = min(len(sample.frames), _FRAMES)
    shown = (sample.frames[(2 * index + 1) * len(sample.frames) // (2 * count)] for index in range(count))
    small = (to_jpeg(Image.open(io.BytesIO(frame)).convert("RGB"), _QUALITY, _THUMBNAIL) for frame in shown)
    return f"{sample.metadata['video']}, {start} to {end}", sample.answer, [base64.b64encode(j).decode() for j in small]
