from hypothesis import given
from hypothesis import strategies as st

from truegreen.loop.selection import Evidence, scores, select

GREEN = frozenset({"a", "b"})


def pick(*answers):
    return select([Evidence(GREEN, list(each)) for each in answers])


def test_among_green_candidates_the_one_that_others_agree_with_wins():
    assert pick("1294", "1234", "1234", "8234") == 1


def test_near_agreement_counts_when_no_two_are_alike():
    assert pick("923456", "193456", "123456", "123956") == 2


def test_candidates_that_refuse_the_same_input_agree():
    refusing = ["1", "2", "3", "raises ValueError"]
    assert pick(["1", "2", "3", "0"], refusing, refusing) == 1


def test_stubs_do_not_outvote_a_solution():
    assert pick("0000", "0000", "0000", "0123") == 3


def test_without_inputs_tests_decide_and_without_either_the_first_is_taken():
    assert select([Evidence(frozenset("a")), Evidence(GREEN), Evidence(frozenset())]) == 1
    assert select([Evidence(frozenset())] * 3) == 0


def test_a_candidate_that_stopped_answering_loses_to_those_that_went_on():
    assert pick("12", "1234", "1234") == 1


evidence = st.builds(
    Evidence, st.frozensets(st.sampled_from("abc")), st.lists(st.sampled_from("012"), max_size=4)
)


@given(st.lists(evidence, min_size=1, max_size=6))
def test_no_score_depends_on_a_candidates_seat(candidates):
    forward, backward = scores(candidates), scores(candidates[::-1])[::-1]
    assert all(one > 0 and abs(one - other) < 1e-9 for one, other in zip(forward, backward, strict=True))
