// Conversions, rounding, and the component-wise built-in functions of GLSL 4.60 section 8.3, for
// emulated doubles.

const int FLOAT_FRACTION_BITS = 23;
const int FLOAT_EXPONENT_BIAS = 127;
const int FLOAT_NONFINITE_EXPONENT = 255;
const uint FLOAT_INFINITY = 0x7f800000u;
const uint FLOAT_NAN = 0x7fc00000u;

// Returns magnitude * 2^exponent with `sign_bit`. The result must be zero or a normal number.
f64 pack_exact(uint sign_bit, uint magnitude, int exponent) {
    int leading_bit = findMSB(magnitude);
    f64 result = shift_left(u64(magnitude, 0u), FRACTION_BITS - leading_bit);
    // The implicit bit adds 1 to the exponent field.
    result.y += uint(exponent + leading_bit + EXPONENT_BIAS - 1) << EXPONENT_SHIFT;
    return apply_sign(sign_bit, magnitude == 0u ? ZERO : result);
}

f64 convert_from_bool(bool value) { return value ? ONE : ZERO; }
f64 convert_from_uint(uint value) { return pack_exact(0u, value, 0); }

f64 convert_from_int(int value) {
    uint bits = uint(value);
    return pack_exact(bits & SIGN_BIT, value < 0 ? -bits : bits, 0);
}

f64 convert_from_float(float value) {
    uint bits = floatBitsToUint(value);
    int exponent = int(bits >> FLOAT_FRACTION_BITS) & FLOAT_NONFINITE_EXPONENT;
    uint fraction = bits & (1u << FLOAT_FRACTION_BITS) - 1u;
    uint significand = fraction | uint(exponent != 0) << FLOAT_FRACTION_BITS;
    int scale = max(exponent, 1) - FLOAT_EXPONENT_BIAS - FLOAT_FRACTION_BITS;
    f64 finite = pack_exact(bits & SIGN_BIT, significand, scale);
    f64 nonfinite = apply_sign(bits & SIGN_BIT, fraction == 0u ? INFINITY : NAN);
    return exponent == FLOAT_NONFINITE_EXPONENT ? nonfinite : finite;
}

f64 convert_from_uint64(u64 value) {
    int shift = int(value.y >> 31);
    return round_and_pack(0u, EXPONENT_BIAS + 62 + shift, shift_right_sticky(value, shift));
}

f64 convert_from_int64(u64 value) {
    u64 negated = subtract_u64(u64(0u), value);
    return apply_sign(value.y & SIGN_BIT, convert_from_uint64(value.y >= SIGN_BIT ? negated : value));
}

bool convert_to_bool(f64 x) { return !is_zero(x); }

// Truncates `x` to a two's complement integer. GLSL leaves the result undefined if it is out of range.
u64 convert_to_int64(f64 x) {
    Unpacked unpacked = unpack(x);
    int scale = unpacked.exponent - EXPONENT_BIAS - FRACTION_BITS;
    u64 integer = shift_right(unpacked.significand, clamp(-scale, 0, 63));
    u64 magnitude = shift_left(integer, clamp(scale, 0, 63));
    u64 negated = subtract_u64(u64(0u), magnitude);
    return x.y >= SIGN_BIT ? negated : magnitude;
}

uint convert_to_int(f64 x) { return convert_to_int64(x).x; }

float convert_to_float(f64 x) {
    const int FLOAT_GUARD_BITS = 7;
    Unpacked unpacked = unpack(x);
    int exponent = unpacked.exponent - EXPONENT_BIAS + FLOAT_EXPONENT_BIAS;
    int shift = FRACTION_BITS - FLOAT_FRACTION_BITS - FLOAT_GUARD_BITS + max(1 - exponent, 0);
    uint significand = shift_right_sticky(unpacked.significand, shift).x;

    // See round_and_pack.
    uint increment = (1u << FLOAT_GUARD_BITS - 1) - 1u + (significand >> FLOAT_GUARD_BITS & 1u);
    uint rounded = significand + increment >> FLOAT_GUARD_BITS;
    rounded += uint(max(exponent - 1, 0)) << FLOAT_FRACTION_BITS;
    uint nonfinite = is_nan(x) ? FLOAT_NAN : FLOAT_INFINITY;
    return uintBitsToFloat(get_sign(x) | (exponent >= FLOAT_NONFINITE_EXPONENT ? nonfinite : rounded));
}

// Returns the bits of the encoding whose weight is less than 1, for |x| >= 1.
u64 get_fractional_bit_mask(f64 x) {
    return shift_right(FRACTION_MASK, clamp(get_biased_exponent(x) - EXPONENT_BIAS, 0, FRACTION_BITS));
}

// Rounds `x` to an integer. If |x| >= 1, adds `increment` to the encoding and truncates; a carry
// into the exponent gives the next power of two. Otherwise `rounds_to_one` selects 1 or 0.
f64 round_to_integer(f64 x, u64 increment, bool rounds_to_one) {
    f64 large_result = add_u64(x, increment) & ~get_fractional_bit_mask(x);
    f64 small_result = apply_sign(get_sign(x), rounds_to_one ? ONE : ZERO);
    return get_biased_exponent(x) < EXPONENT_BIAS ? small_result : large_result;
}

f64 trunc_f64(f64 x) { return round_to_integer(x, u64(0u), false); }

f64 floor_f64(f64 x) {
    bool is_negative = !is_zero(x) && x.y >= SIGN_BIT;
    u64 mask = get_fractional_bit_mask(x);
    return round_to_integer(x, is_negative ? mask : u64(0u), is_negative);
}

f64 ceil_f64(f64 x) { return negate_f64(floor_f64(negate_f64(x))); }

f64 round_even_f64(f64 x) {
    u64 mask = get_fractional_bit_mask(x);
    // In [1, 2) this is the lowest exponent bit, which is set like the implicit bit.
    u64 unit_bit = add_u64(mask, u64(1u, 0u));
    bool rounds_tie_up = (x & unit_bit) != u64(0u) && mask != u64(0u);
    u64 increment = add_u64(shift_right(mask, 1), u64(rounds_tie_up, 0u));
    return round_to_integer(x, increment, is_less_u64(HALF, abs_f64(x)));
}

f64 fract_f64(f64 x) { return subtract_f64(x, floor_f64(x)); }
f64 mod_f64(f64 x, f64 y) { return subtract_f64(x, multiply_f64(y, floor_f64(divide_f64(x, y)))); }

f64 get_modf_fraction(f64 x) {
    f64 magnitude = abs_f64(subtract_f64(x, trunc_f64(x)));
    return apply_sign(get_sign(x), is_infinite(x) ? ZERO : magnitude);
}

bool is_finite_nonzero(f64 x) { return all(bvec2(is_finite(x), !is_zero(x))); }

f64 get_frexp_significand(f64 x) {
    f64 significand = apply_sign(get_sign(x), unpack_normalized(x).significand & FRACTION_MASK | HALF);
    return is_finite_nonzero(x) ? significand : x;
}

int get_frexp_exponent(f64 x) {
    int exponent = unpack_normalized(x).exponent - EXPONENT_BIAS + 1;
    return is_finite_nonzero(x) ? exponent : 0;
}

f64 ldexp_f64(f64 x, int scale) {
    Unpacked unpacked = unpack(x);
    // The clamp prevents an integer overflow, and changes no result.
    int exponent = unpacked.exponent + clamp(scale, -2 * NONFINITE_EXPONENT, 2 * NONFINITE_EXPONENT);
    f64 rounded = round_with_underflow(get_sign(x), exponent, shift_left(unpacked.significand, GUARD_BITS));
    return is_finite(x) ? rounded : x;
}

f64 inverse_sqrt_f64(f64 x) { return divide_f64(ONE, sqrt_f64(x)); }

f64 sign_f64(f64 x) {
    f64 unit = apply_sign(get_sign(x), ONE);
    return is_zero(x) ? ZERO : unit;
}

bool is_not_equal(f64 a, f64 b) { return !is_equal(a, b); }
bool is_greater(f64 a, f64 b) { return is_less(b, a); }
bool is_greater_equal(f64 a, f64 b) { return is_less_equal(b, a); }

// If one operand is a NaN, these return the other, as SPIR-V's NMin and NMax require.
f64 min_f64(f64 a, f64 b) { return any(bvec2(is_less(b, a), is_nan(a))) ? b : a; }
f64 max_f64(f64 a, f64 b) { return any(bvec2(is_less(a, b), is_nan(a))) ? b : a; }
f64 clamp_f64(f64 x, f64 low, f64 high) { return min_f64(max_f64(x, low), high); }

f64 mix_f64(f64 x, f64 y, f64 weight) {
    return add_f64(multiply_f64(x, subtract_f64(ONE, weight)), multiply_f64(y, weight));
}

f64 step_f64(f64 edge, f64 x) { return is_less(x, edge) ? ZERO : ONE; }

f64 smoothstep_f64(f64 edge0, f64 edge1, f64 x) {
    const f64 THREE = unpackDouble2x32(3.0lf);
    f64 t = clamp_f64(divide_f64(subtract_f64(x, edge0), subtract_f64(edge1, edge0)), ZERO, ONE);
    return multiply_f64(multiply_f64(t, t), subtract_f64(THREE, add_f64(t, t)));
}
