"""A swapped module gets the arguments of the one that was exported, and its results reach the same users."""

import operator

import pytest
import torch
from expecttest import assert_expected_inline
from torch import nn
from torch.export._swap import _swap_modules
from torch.testing import assert_close

from tests.patches.pytorch.cuts import model
from tests.patches.wiring import wiring

pytestmark = pytest.mark.filterwarnings("ignore:Attempted to insert a get_attr Node")

INPUTS = torch.arange(4.0), torch.tensor([3.0, -1.0, 0.5, 7.0])


def swap(parent, prepare=lambda program: program):
    children = dict(parent.named_children())
    program = torch.export.export(parent, INPUTS, preserve_module_call_signature=tuple(children))
    return _swap_modules(prepare(program), children)


def check_values(parent, swapped):
    assert_close(swapped(*INPUTS), parent(*INPUTS))


def subtracts_the_results(child):
    return model(lambda self, a, b: operator.sub(*self.child(a, b)), child=model(child))


def subtraction():
    return model(lambda self, p, q: p - q)


def test_later_value_is_returned_first():
    parent = subtracts_the_results(lambda self, p, q: (q.sin(), q - p)[::-1])
    swapped = swap(parent)
    assert_expected_inline(
        wiring(swapped),
        """\
def forward(a_1, b_1):
    tree_flatten = tree_flatten([a_1, b_1])
    getitem = getitem(tree_flatten, 0)
    getitem_1 = getitem(getitem, 0)
    getitem_2 = getitem(getitem, 1)
    tree_unflatten = tree_unflatten([getitem_1, getitem_2], self._spec_1)
    getitem_3 = getitem(tree_unflatten, 0)
    getitem_4 = getitem(getitem_3, 0)
    getitem_5 = getitem(getitem_3, 1)
    child = child(getitem_4, getitem_5)
    tree_flatten_spec = tree_flatten_spec(child, self._spec_2)
    getitem_6 = getitem(tree_flatten_spec, 1)
    getitem_7 = getitem(tree_flatten_spec, 0)
    sub = sub(getitem_7, getitem_6)
    tree_unflatten_1 = tree_unflatten([sub], self._spec_0)
    return tree_unflatten_1""",
    )
    check_values(parent, swapped)


@pytest.mark.parametrize("first", [torch.sin, lambda q: q, lambda q: None], ids=["unused", "input", "constant"])
def test_first_result_does_not_leave_the_childs_nodes(first):
    parent = model(lambda self, a, b: self.child(a, b)[1] * 2, child=model(lambda self, p, q: (first(q), q - p)))
    check_values(parent, swap(parent))


def test_result_is_passed_on_but_never_read():
    parent = model(
        lambda self, a, b: self.second(*self.first(a, b), a),
        first=model(lambda self, p, q: ((h := p - q).sin(), h)),
        second=model(lambda self, u, unread, w: u * w),
    )
    check_values(parent, swap(parent))


def test_results_of_a_decomposed_program():
    child = model(lambda self, p, q: (torch.layer_norm(p, [4]), nn.functional.silu(q))[::-1])
    parent = model(lambda self, a, b: operator.sub(*self.child(a, b)), child=child)
    check_values(parent, swap(parent, lambda program: program.run_decompositions()))


def test_value_that_is_not_returned_is_refused():
    def forward(self, a, b):
        written = a.clone()
        return self.child(written, b) + written

    with pytest.raises(RuntimeError, match="Cannot swap child: it does not return add_"):
        swap(model(forward, child=model(lambda self, p, q: p.add_(q) * 2)))


def test_arguments_are_renamed_by_unlifting():
    parent = model(
        lambda self, input, b: self.child(input, self.w) * b, child=subtraction(), w=nn.Parameter(torch.randn(4))
    )
    swapped = swap(parent)
    assert_expected_inline(
        wiring(swapped),
        """\
def forward(input_2, b_1):
    tree_flatten = tree_flatten([input_2, b_1])
    getitem = getitem(tree_flatten, 0)
    getitem_1 = getitem(getitem, 0)
    getitem_2 = getitem(getitem, 1)
    tree_unflatten = tree_unflatten([getitem_1, self.w], self._spec_1)
    getitem_3 = getitem(tree_unflatten, 0)
    getitem_4 = getitem(getitem_3, 0)
    getitem_5 = getitem(getitem_3, 1)
    child = child(getitem_4, getitem_5)
    tree_flatten_spec = tree_flatten_spec(child, self._spec_2)
    getitem_6 = getitem(tree_flatten_spec, 0)
    mul = mul(getitem_6, getitem_2)
    tree_unflatten_1 = tree_unflatten([mul], self._spec_0)
    return tree_unflatten_1""",
    )
    check_values(parent, swapped)


def test_renamed_input_takes_the_name_of_a_result():
    parent = model(lambda self, sum, b: self.child(sum.sum(), b), child=subtraction())
    check_values(parent, swap(parent))


def test_constant_argument():
    parent = model(
        lambda self, a, b: self.child(a, True) * b, child=model(lambda self, p, negate: -p if negate else p + 1)
    )
    swapped = swap(parent)
    assert_expected_inline(
        wiring(swapped),
        """\
def forward(a_1, b_1):
    tree_flatten = tree_flatten([a_1, b_1])
    getitem = getitem(tree_flatten, 0)
    getitem_1 = getitem(getitem, 0)
    getitem_2 = getitem(getitem, 1)
    tree_unflatten = tree_unflatten([getitem_1, True], self._spec_1)
    getitem_3 = getitem(tree_unflatten, 0)
    getitem_4 = getitem(getitem_3, 0)
    getitem_5 = getitem(getitem_3, 1)
    child = child(getitem_4, getitem_5)
    tree_flatten_spec = tree_flatten_spec(child, self._spec_2)
    getitem_6 = getitem(tree_flatten_spec, 0)
    mul = mul(getitem_6, getitem_2)
    tree_unflatten_1 = tree_unflatten([mul], self._spec_0)
    return tree_unflatten_1""",
    )
    check_values(parent, swapped)


def test_child_is_called_twice():
    parent = model(lambda self, a, b: self.child(self.child(a, b), b), child=subtraction())
    swapped = swap(parent)
    assert_expected_inline(
        wiring(swapped),
        """\
def forward(a_1, b_1):
    tree_flatten = tree_flatten([a_1, b_1])
    getitem = getitem(tree_flatten, 0)
    getitem_1 = getitem(getitem, 0)
    getitem_2 = getitem(getitem, 1)
    tree_unflatten = tree_unflatten([getitem_1, getitem_2], self._spec_1)
    getitem_3 = getitem(tree_unflatten, 0)
    getitem_4 = getitem(getitem_3, 0)
    getitem_5 = getitem(getitem_3, 1)
    child = child(getitem_4, getitem_5)
    tree_flatten_spec = tree_flatten_spec(child, self._spec_2)
    getitem_6 = getitem(tree_flatten_spec, 0)
    tree_unflatten_1 = tree_unflatten([getitem_6, getitem_2], self._spec_3)
    getitem_7 = getitem(tree_unflatten_1, 0)
    getitem_8 = getitem(getitem_7, 0)
    getitem_9 = getitem(getitem_7, 1)
    child_1 = child(getitem_8, getitem_9)
    tree_flatten_spec_1 = tree_flatten_spec(child_1, self._spec_4)
    getitem_10 = getitem(tree_flatten_spec_1, 0)
    tree_unflatten_2 = tree_unflatten([getitem_10], self._spec_0)
    return tree_unflatten_2""",
    )
    check_values(parent, swapped)


def chained(connect, second):
    first = model(lambda self, p, q: (p - q, p * q))
    return model(lambda self, a, b: connect(self.second, self.first(a, b)), first=first, second=model(second))


def test_result_is_unpacked_into_the_next_child():
    parent = chained(lambda second, pair: second(*pair), lambda self, u, v: u - v)
    swapped = swap(parent)
    assert_expected_inline(
        wiring(swapped),
        """\
def forward(a_1, b_1):
    tree_flatten = tree_flatten([a_1, b_1])
    getitem = getitem(tree_flatten, 0)
    getitem_1 = getitem(getitem, 0)
    getitem_2 = getitem(getitem, 1)
    tree_unflatten = tree_unflatten([getitem_1, getitem_2], self._spec_1)
    getitem_3 = getitem(tree_unflatten, 0)
    getitem_4 = getitem(getitem_3, 0)
    getitem_5 = getitem(getitem_3, 1)
    first = first(getitem_4, getitem_5)
    tree_flatten_spec = tree_flatten_spec(first, self._spec_2)
    getitem_6 = getitem(tree_flatten_spec, 0)
    getitem_7 = getitem(tree_flatten_spec, 1)
    tree_unflatten_1 = tree_unflatten([getitem_6, getitem_7], self._spec_3)
    getitem_8 = getitem(tree_unflatten_1, 0)
    getitem_9 = getitem(getitem_8, 0)
    getitem_10 = getitem(getitem_8, 1)
    second = second(getitem_9, getitem_10)
    tree_flatten_spec_1 = tree_flatten_spec(second, self._spec_4)
    getitem_11 = getitem(tree_flatten_spec_1, 0)
    tree_unflatten_2 = tree_unflatten([getitem_11], self._spec_0)
    return tree_unflatten_2""",
    )
    check_values(parent, swapped)


def test_result_is_a_keyword_of_the_next_child():
    parent = chained(lambda second, pair: second(pair=pair), lambda self, pair: pair[0] - pair[1])
    check_values(parent, swap(parent))


def test_whole_result_still_goes_straight_to_the_next_child():
    parent = model(
        lambda self, a, b: self.second(self.first(a, b)),
        first=model(lambda self, p, q: {"u": p - q, "v": [p * q]}),
        second=model(lambda self, both: both["v"][0] - both["u"]),
    )
    swapped = swap(parent)
    first, second = (swapped.graph.find_nodes(op="call_module", target=name)[0] for name in ("first", "second"))
    assert second.args == (first,)
    check_values(parent, swapped)
