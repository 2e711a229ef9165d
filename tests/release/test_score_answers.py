"""Answers as models really word them."""

import pytest

from surglavi_hf._release.score.answers import rate

PHASES = ["Calot triangle dissection", "Gallbladder dissection", "Clipping and cutting", "Preparation"]
ACTS = ["The hook dissects the cystic duct", "The hook dissects the gallbladder", "The hook coagulates the liver"]


@pytest.mark.parametrize(
    ("answer", "right", "wrong"),
    [
        (
            "Gallbladder dissection",
            [
                "GallbladderDissection",
                "gallbladder_dissection",
                "The current phase is **gallbladder dissection**.",
                "Dissection of the gall bladder",
                "This is not preparation but gallbladder dissection.",
                "<think>Preparation? No.</think> Gallbladder dissection",
                '```json\n{"answer": "gallbladder dissection"}\n```',
                "The phase is gallbladder dissection. The hook works on, in preparation for clipping and cutting.",
                "Gallbladder dissection, which follows clipping and cutting.<|im_end|>",
                "Clipping and cutting is over. Final answer: gallbladder dissection",
            ],
            [
                "",
                "Dissection",
                "Preparation or gallbladder dissection",
                "Not gallbladder dissection",
                "Gallbladder dissection\nPreparation",
                "It could be gallbladder dissection. It could also be preparation.",
                "<think>Maybe gallbladder dissection",
                ", ".join(PHASES),
            ],
        ),
        ("Clipping and cutting", ["ClippingCutting", "clipping & cutting phase"], ["cutting"]),
        ("Calot triangle dissection", ["Dissection of Calot's triangle."], ["Gallbladder dissection"]),
        (
            ACTS[0],
            ["It is dissecting the cystic duct.", "dissect, cystic_duct", "Action: dissect\nTarget: cystic duct"],
            ["It dissects the gallbladder", "Hook"],
        ),
    ],
)
def test_names(answer, right, wrong):
    marks = [rate("name", "", answer, text, ACTS if answer in ACTS else PHASES) for text in [*right, *wrong]]
    assert marks == [1] * len(right) + [0] * len(wrong)


def test_the_question_decides_which_clause_answers_it():
    text = "The current phase is preparation. The next phase is gallbladder dissection."
    assert rate("name", "Which phase follows the one that is shown?", PHASES[1], text, PHASES) == 1
    assert rate("name", "What is the current phase?", PHASES[1], text, PHASES) == 0


@pytest.mark.parametrize(
    ("form", "answer", "right", "wrong"),
    [
        (
            "choice",
            "B. Gallbladder dissection",
            ["B", "b", "(B)", "**B.**", "b) gallbladder dissection", "The answer is B.", "Option B is right",
             "Answer: (b)", "I think it's B because of the hook", "'B'", "B. The answer is plain from the hook.",
             "B. Gallbladder dissection\n\nOption A is incorrect. Option C would show clips.",
             "A. No triangle.\nB. This fits.\n\nTherefore, the correct option is B.",
             "A hook is in view, so gallbladder dissection.", "I would say B, not A.", "B\n\nThe hook is at work."],
            ["A", "A or B", "A. Calot triangle dissection\nB. Gallbladder dissection", "Preparation", "E", "A clip."],
        ),
        (
            "yes_no",
            "No",
            ["no.", "No, it is not.", "The hook is not visible.", "False", "There is no hook", "It isn't."],
            ["Yes", "Yes, no doubt.", "Yes or no", "I cannot tell.", "I don't know", "", "The hook is visible.",
             "I cannot see the images", "No idea", "There is not enough information"],
        ),
        ("yes_no", "Yes", ["YES!", "Yes, no doubt.", "The hook is visible, but no scissors.", "true"], ["No", "Maybe"]),
        (
            "number",
            "2",
            ["Two", "There are 2 instruments.", "Two: one hook and one grasper", "In these 4 frames, two kinds.",
             "There are two instruments, one on the left and one on the right.", "Based on the frames: two", "2.0"],
            ["3", "2 or 3", "12", "2.5", "several"],
        ),
        (
            "sequence",
            "Preparation, then clipping and cutting",
            ["First preparation, followed by ClippingCutting.", "Clipping and cutting comes after preparation"],
            ["Clipping and cutting, then preparation", "Preparation"],
        ),
    ],
)  # fmt: skip
def test_closed_forms(form, answer, right, wrong):
    known = [answer, "Gallbladder dissection, then preparation"]
    marks = {text: rate(form, "", answer, text, PHASES if form == "choice" else known) for text in [*right, *wrong]}
    assert marks == dict.fromkeys(right, 1) | dict.fromkeys(wrong, 0)


@pytest.mark.parametrize(
    ("text", "f1"),
    [
        ("I can see a hook and two graspers.", 1),
        ("- Grasper\n- Hook", 1),
        ("['hook', 'grasper']", 1),
        ("A grasper and a hook, but no scissors.", 1),
        ("Grasping forceps and a hook. No scissors, clipper or stapler are visible.", 1),
        ("Hook", 2 / 3),
        ("grasper, hook, clip applier, stapler", 2 / 3),
        ("None", 0),
    ],
)
def test_lists(text, f1):
    assert rate("list", "", "Grasper, hook", text, ["Grasper, hook", "Clipper, scissors"]) == pytest.approx(f1)


@pytest.mark.parametrize(
    ("text", "iou"),
    [
        ("60-90 s", 1),
        ("Between 60s and 90s.", 1),
        ("1:00 – 1:30", 1),
        ("from 1 to 1.5 minutes", 1),
        ('{"start": 60, "end": 90.0}', 1),
        ("[60,90]", 1),
        ("In this 120-second clip, it starts at 60 s and ends at 90 s.", 1),
        ("From 60 to 90 s (frames 7-9). It is not visible from 0 to 60 s.", 1),
        ("In this 120 second clip, from 75 to 105 seconds", 1 / 3),
        ("60.0-70.0, 80.0-90.0 seconds.", 2 / 3),
        ("90 to 60", 0),
        ("At 70 seconds", 0),
    ],
)
def test_intervals(text, iou):
    assert rate("interval", "", "From 60.0 to 90.0 seconds", text, ()) == pytest.approx(iou)
