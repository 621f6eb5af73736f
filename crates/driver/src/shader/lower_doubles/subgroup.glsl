// Subgroup reductions and scans of emulated doubles.

// The discriminants of `GroupOperator`.
const int GROUP_ADD = 0;
const int GROUP_MUL = 1;
const int GROUP_MIN = 2;

f64 get_group_identity(int group_operator) {
    switch (group_operator) {
        case GROUP_ADD: return ZERO;
        case GROUP_MUL: return ONE;
        case GROUP_MIN: return INFINITY;
        default: return negate_f64(INFINITY);
    }
}

f64 apply_group_operator(int group_operator, f64 a, f64 b) {
    switch (group_operator) {
        case GROUP_ADD: return add_f64(a, b);
        case GROUP_MUL: return multiply_f64(a, b);
        case GROUP_MIN: return min_f64(a, b);
        default: return max_f64(a, b);
    }
}

// Combines `value` of the active invocations from `start` up to `end`, exclusive. The loop is uniform, so that each
// broadcast reads an active invocation.
f64 reduce_subgroup(int group_operator, f64 value, uint start, uint end) {
    f64 result = get_group_identity(group_operator);
    uvec4 remaining = subgroupBallot(true);
    while (remaining != uvec4(0u)) {
        uint invocation = subgroupBallotFindLSB(remaining);
        remaining[invocation / 32u] &= ~(1u << invocation % 32u);
        f64 combined = apply_group_operator(group_operator, result, subgroupBroadcast(value, invocation));
        result = all(bvec2(start <= invocation, invocation < end)) ? combined : result;
    }
    return result;
}
