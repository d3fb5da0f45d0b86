"""The wording suite: does the model write the right call for phrasings that training never saw?"""

from chatts_mm.assistant import Assistant
from chatts_mm.data_gen.conversations import questions
from chatts_mm.dice import Dice
from chatts_mm.eval.report import Report, mean, progress


def evaluate(assistant: Assistant, limit: int | None) -> Report:
    dialogues = [questions(Dice(f"wording {i}"), held_out=True, answered=0) for i in range(-(-(limit or 300) // 14))]
    cases = [(d.data, turn) for d in dialogues for (turn,) in d.threads if turn.steps[0].call][: limit or 300]
    predictions = []
    for data, turn in progress(cases):
        said = (assistant.ask(turn.question, data).calls or [""])[0]
        predictions.append({"question": turn.question, "expected": str(turn.steps[0].call), "said": said})
    pairs = [(p["expected"].lower(), p["said"].lower()) for p in predictions]
    figures = {
        "questions": len(pairs),
        "same_call": mean([expected == said for expected, said in pairs]),
        "same_operation": mean([e.replace("|", " ").split()[:1] == s.replace("|", " ").split()[:1] for e, s in pairs]),
    }
    return Report(figures, predictions)
