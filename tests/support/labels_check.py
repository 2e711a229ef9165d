"""Whether a caption or an answer is true of given frames. It reads the English, and shares no code with the product.

A frame is the set of its labels: (phase,) or (instrument, verb, target), spelt as in Cholec80 and CholecT50.
"""

import re

PHASE_WORDS = {
    "preparation": "Preparation",
    "calot triangle dissection": "CalotTriangleDissection",
    "clipping and cutting": "ClippingCutting",
    "gallbladder dissection": "GallbladderDissection",
    "gallbladder packaging": "GallbladderPackaging",
    "cleaning and coagulation": "CleaningCoagulation",
    "gallbladder retraction": "GallbladderRetraction",
}
INSTRUMENTS = "grasper|bipolar|hook|scissors|clipper|irrigator"
VERBS = "grasp|retract|dissect|coagulate|clip|cut|aspirate|irrigate|pack"
TARGETS = (
    "gallbladder|cystic plate|cystic duct|cystic artery|cystic pedicle|blood vessel|fluid|abdominal wall or cavity|"
    "liver|adhesion|omentum|peritoneum|gut|specimen bag"
)
_PLAIN = (
    "the this is are in of and while here at point on screen also view visible can be seen operation current phase "
    "clip shows shown changes from to then first one for part"
)


def phases_in(text):
    return [PHASE_WORDS[words] for words in re.findall("|".join(PHASE_WORDS), text.lower())]


def _target(words):
    return words.replace(" or ", " ").replace(" ", "_")


def claims(text):
    """The instruments and the acts that a text names. Any word that is neither theirs nor a plain one fails."""
    text = re.sub("|".join([*PHASE_WORDS, "this clip", "the clip\\b"]), "", text.lower())
    tools, acts, tool, verb = set(), set(), None, None
    for own_tool, own_verb, target, word in re.findall(rf"\b(?:({INSTRUMENTS})|({VERBS})s?|({TARGETS})|(\w+))\b", text):
        assert word in ("", *_PLAIN.split()), f"{word!r} is in no label: {text}"
        if own_tool:
            tool, verb = own_tool, None
            tools.add(tool)
        verb = own_verb or verb
        acts |= {(tool, verb, _target(target))} if target else set()
    return tools, acts


def _tools(frame):
    return {label[0] for label in frame if len(label) == 3}


def _acts(frame):
    return {label for label in frame if len(label) == 3 and label[1] != "null_verb"}


def _phases(frames):
    named = [label[0] for frame in frames for label in frame if len(label) == 1]
    return [name for index, name in enumerate(named) if not index or name != named[index - 1]]


def clip_caption_is_true(level, caption, frames):
    tools, acts = claims(caption)
    if level == "coarse":
        return not tools and all(_phases([frame]) == phases_in(caption) for frame in frames)
    return not phases_in(caption) and all((tools, acts) == (_tools(frame), _acts(frame)) for frame in frames)


def window_caption_is_true(caption, frames):
    """Each state that it tells of must be that of a frame, in the order of the frames."""
    states = iter((_tools(frame), _acts(frame)) for frame in frames)
    told = [state for part in caption.split(" Then ") if (state := claims(part))[0]]
    throughout = len(told) == 1 and "part of" not in caption
    in_order = all(told[0] == state for state in states) if throughout else all(state in states for state in told)
    return phases_in(caption) == _phases(frames) and in_order and bool(told) == any(map(_tools, frames))


def answer_is_true(row, frames, at):
    """`at(seconds)` gives the labels at any time of the row's video. Of the choices, only the answer may be true."""
    if row["answer_form"] == "choice":
        lines = row["question"].split("\n")[1:]
        return [line for line in lines if _holds(row, line[3:], frames, at)] == [row["answer"]]
    return _holds(row, row["answer"], frames, at)


def _holds(row, answer, frames, at):
    kind, asked, answer = row["question_type"], row["question"].split("\n")[0].lower(), answer.lower()
    subject = next(iter(phases_in(asked) + re.findall(INSTRUMENTS, asked)), None)

    def has(frame, name):
        return any(label[0] == name for label in frame)

    if kind == "phase":
        return all(_phases([frame]) == phases_in(answer) for frame in frames)
    if kind == "next_phase":
        return len(_phases(frames)) == 1 and _phases([at(row["t_end"])]) == phases_in(answer) != _phases(frames)
    if kind == "presence":
        return all(has(frame, subject) == (answer == "yes") and frame for frame in frames) and (
            subject in PHASE_WORDS.values() or all(map(_tools, frames))
        )
    if kind == "instruments":
        return all(_tools(frame) == set(answer.split(", ")) for frame in frames)
    if kind == "instrument_count":
        return all(len(_tools(frame)) == int(answer) for frame in frames)
    if kind == "instrument_action":
        return all({act for act in _acts(frame) if act[0] == subject} == claims(answer)[1] for frame in frames)
    if kind == "target":
        return all({act[2] for act in _acts(frame) if act[0] == subject} == {_target(answer)} for frame in frames)
    if kind == "order" and row["answer_form"] == "sequence":
        return _phases(frames) == phases_in(answer)
    if kind == "order":
        names = [next(iter(phases_in(choice)), choice.lower()) for choice in [answer, *row["choices"]]]
        firsts = {name: [has(frame, name) for frame in frames].index(True) for name in names}
        return all(firsts[names[0]] < first for name, first in firsts.items() if name != names[0])
    assert kind == "when"
    start, end = map(float, re.findall(r"[\d.]+\d", answer))
    stated = list(map(float, re.findall(r"\d+\.\d", asked)))[1:]
    times = [time - row["t_start"] for time in row["frame_times"]]
    seconds = [second + 0.5 for second in range(int(row["t_start"]) + 1, int(row["t_end"]))]
    return (
        all(abs(a - b) <= 0.0501 for a, b in zip(stated, times, strict=True))
        and all(has(f, subject) == (start <= round(t, 3) < end) for f, t in zip(frames, times, strict=True))
        and all(has(at(time), subject) == (start <= time - row["t_start"] < end) for time in seconds)
    )
