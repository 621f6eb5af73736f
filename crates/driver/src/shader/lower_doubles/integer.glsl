// 64-bit and 128-bit integer arithmetic on 32-bit words, since a device may also lack shaderInt64.
// The least significant word comes first. Results wrap, so they are also valid in two's complement.

#define u64 uvec2
#define u128 uvec4

u64 add_u64(u64 a, u64 b) {
    u64 sum = a + b;
    return u64(sum.x, sum.y + uint(sum.x < a.x));
}

u64 subtract_u64(u64 a, u64 b) {
    u64 difference = a - b;
    return u64(difference.x, difference.y - uint(a.x < b.x));
}

// Returns the low 64 bits of the product.
u64 multiply_u64(u64 a, u64 b) {
    uint high, low;
    umulExtended(a.x, b.x, high, low);
    return u64(low, high + a.x * b.y + a.y * b.x);
}

bool is_less_u64(u64 a, u64 b) {
    return a.y == b.y ? a.x < b.x : a.y < b.y;
}

u64 sign_extend(int value) {
    return u64(value, value >> 31);
}

// Returns the signed `value` as a float, with one rounding error and an absolute error of at most
// 2^9. `value` must be less than 2^56 in magnitude.
float estimate_i64(u64 value) {
    return float(int(value.y)) * 4294967296.0 + float(value.x);
}

// Returns 64 if `value` is zero.
int count_leading_zeros(u64 value) {
    return value.y != 0u ? 31 - findMSB(value.y) : 63 - findMSB(value.x);
}

// `count` is in [0, 63]. The carried bits take two shifts, because a shift by 32 is undefined.
u64 shift_left(u64 value, int count) {
    int word_shift = count & 31;
    u64 shifted = value << word_shift;
    uint carried = value.x >> 1 >> (31 - word_shift);
    return count < 32 ? u64(shifted.x, shifted.y | carried) : u64(0u, shifted.x);
}

// `count` is in [0, 63].
u64 shift_right(u64 value, int count) {
    int word_shift = count & 31;
    u64 shifted = value >> word_shift;
    uint carried = value.y << 1 << (31 - word_shift);
    return count < 32 ? u64(shifted.x | carried, shifted.y) : u64(shifted.y, 0u);
}

// Sets bit 0, the sticky bit, if `is_inexact` is true. It represents all discarded lower bits.
u64 set_sticky_bit(u64 value, bool is_inexact) {
    return u64(value.x | uint(is_inexact), value.y);
}

// Sets the sticky bit if a nonzero bit is shifted out. `count` is any non-negative value.
u64 shift_right_sticky(u64 value, int count) {
    count = min(count, 63);
    u64 shifted = shift_right(value, count);
    return set_sticky_bit(shifted, shift_left(shifted, count) != value);
}

u128 add_u128(u128 a, u128 b) {
    u64 low = add_u64(a.xy, b.xy);
    u64 carry = u64(is_less_u64(low, a.xy), 0u);
    return u128(low, add_u64(add_u64(a.zw, b.zw), carry));
}

u128 negate_u128(u128 value) {
    return add_u128(~value, u128(1u, 0u, 0u, 0u));
}

// Returns the full product. The sum of `a.y` and `b.y` must be at most 2^32, so that the sum of
// the two middle partial products fits in 64 bits.
u128 multiply_extended(u64 a, u64 b) {
    uvec4 high, low;
    umulExtended(a.xxyy, b.xyxy, high, low);
    u64 middle = add_u64(u64(low.y, high.y), u64(low.z, high.z));
    return add_u128(u128(low.x, high.x, low.w, high.w), u128(0u, middle, 0u));
}

// `count` is in [0, 63].
u128 shift_left_u128(u128 value, int count) {
    u64 carried = shift_right(shift_right(value.xy, 1), 63 - count);
    return u128(shift_left(value.xy, count), shift_left(value.zw, count) | carried);
}

// Sets the sticky bit if a nonzero bit is shifted out. `count` is any non-negative value.
u128 shift_right_sticky_u128(u128 value, int count) {
    if (count >= 64) {
        value = u128(set_sticky_bit(value.zw, value.xy != u64(0u)), 0u, 0u);
        count = min(count - 64, 63);
    }
    u64 carried = shift_left(shift_left(value.zw, 1), 63 - count);
    return u128(shift_right_sticky(value.xy, count) | carried, shift_right(value.zw, count));
}
