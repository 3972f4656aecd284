"""Cutting a random program at random, once and twice, never changes what it computes."""

from hypothesis import given
from hypothesis import strategies as st
from torch.testing import assert_close

from tests.patches.executorch.contracts import check_boundaries
from tests.patches.executorch.interpreter import two_runs
from tests.patches.executorch.lowering import ROUTES, UserOrderBackend, WiringBackend
from tests.patches.executorch.random_programs import SEEDS, random_cut, random_program
from tests.patches.fuzzing import seeded
from tests.patches.releases import at_least


@seeded(60)
@given(SEEDS, st.sampled_from(ROUTES), st.sampled_from([WiringBackend, UserOrderBackend]), st.booleans())
def test_cuts_keep_values_state_and_order(seed, route, backend, own_state):
    # ExecuTorch 1.2 refuses a delegate that computes a result before a mutation that it owns.
    own_state = own_state and at_least("2.12")
    source, inputs = random_program(seed)
    expected, program = two_runs(source, *inputs), source
    for turn in range(2):
        program = route(program, random_cut(seed + turn, backend=backend, own_state=own_state))
        check_boundaries(program)
        assert program.graph_signature.user_inputs == source.graph_signature.user_inputs
        assert_close(two_runs(program, *inputs), expected)
    assert_close(two_runs(source, *inputs), expected)
