from chatts_mm.data_gen import conversations
from chatts_mm.data_gen.phrasings import phrasings
from chatts_mm.data_gen.wording import calls_of
from chatts_mm.dice import Dice
from chatts_mm.measure.grammar import KEYS, parse_call
from chatts_mm.measure.vocabulary import CLAUSES
from chatts_mm.model.constraints import call_fits, sentence_fits

OPENINGS = [phrasing for phrasing in (*phrasings(), *phrasings(held_out=True)) if not phrasing.op.startswith("~")]


def test_every_phrasing_gives_a_call_that_the_decoder_would_allow():
    for phrasing in OPENINGS:
        for call in calls_of(phrasing.header, list(phrasing.pieces)):
            assert call_fits(f"{call}\n", phrasing.text), phrasing.text
            assert str(parse_call(str(call))) == str(call)


def test_every_route_and_operation_has_phrasings():
    elsewhere = {"slope", "alike", "cluster", "choose"}
    assert {phrasing.op for phrasing in OPENINGS} == set(KEYS) - elsewhere - set(CLAUSES)


def test_held_out_wording_is_not_in_the_training_bank():
    held_out = set(phrasings(held_out=True))
    assert len(held_out) > 200 and not held_out & set(phrasings())


def test_every_training_sentence_refers_only_to_fields_that_its_result_has():
    checked = 0
    for seed in range(120):
        dialogue = conversations.questions(Dice(seed))
        for (turn,) in dialogue.threads:
            step = turn.steps[0]
            if step.text and step.call and not step.call.startswith("identify"):  # its verdict is drawn
                result = dialogue.runtime().run(parse_call(step.call), turn.question)
                assert sentence_fits(f"{step.text}\n", result, ""), (step, result)
                checked += 1
    assert checked > 1200
