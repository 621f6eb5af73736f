// The basic operations of IEEE 754 binary64. Each result is correctly rounded to nearest even,
// including subnormal results. A NaN result has an unspecified sign and payload.
//
// No function has a loop: Vulkan drivers inline every call, and some limit the total iteration
// count of a shader.

// The encoding of a double, as unpackDouble2x32 returns it. `y` holds the sign, the 11 exponent
// bits and the top 20 of the 52 fraction bits.
#define f64 uvec2

const uint SIGN_BIT = 0x80000000u;
const int EXPONENT_SHIFT = 20;
const int EXPONENT_BIAS = 1023;
const int NONFINITE_EXPONENT = 2047;
const int FRACTION_BITS = 52;
const u64 FRACTION_MASK = u64(0xffffffffu, 0x000fffffu);
// The exponent that unpack_normalized gives a zero. It is less than that of any nonzero product.
const int ZERO_EXPONENT = -4096;
// The number of bits below the last fraction bit in a significand that is not yet rounded.
const int GUARD_BITS = 10;

const f64 ZERO = f64(0u);
const f64 HALF = unpackDouble2x32(0.5lf);
const f64 ONE = unpackDouble2x32(1.0lf);
const f64 INFINITY = f64(0u, 0x7ff00000u);
const f64 NAN = f64(0u, 0x7ff80000u);

// A finite magnitude: significand * 2^(exponent - EXPONENT_BIAS - FRACTION_BITS).
struct Unpacked {
    int exponent;
    u64 significand;
};

uint get_sign(f64 x) { return x.y & SIGN_BIT; }
int get_biased_exponent(f64 x) { return int(x.y >> EXPONENT_SHIFT) & NONFINITE_EXPONENT; }
// `magnitude` must have a clear sign bit.
f64 apply_sign(uint sign_bit, f64 magnitude) { return f64(magnitude.x, magnitude.y | sign_bit); }
f64 negate_f64(f64 x) { return f64(x.x, x.y ^ SIGN_BIT); }
f64 abs_f64(f64 x) { return f64(x.x, x.y & ~SIGN_BIT); }

bool is_zero(f64 x) { return (x.x | x.y << 1) == 0u; }
bool is_finite(f64 x) { return (x.y & INFINITY.y) != INFINITY.y; }
bool is_infinite(f64 x) { return (x.x | (x.y ^ INFINITY.y) << 1) == 0u; }
bool is_nan(f64 x) { return (x.y & ~SIGN_BIT | uint(x.x != 0u)) > INFINITY.y; }

bool is_unordered(f64 a, f64 b) {
    return any(bvec2(is_nan(a), is_nan(b)));
}

bool is_equal(f64 a, f64 b) {
    bool are_zeros = is_zero(a | b);
    bool is_number = !is_nan(a);
    return are_zeros || a == b && is_number;
}

// Maps a number to a 64-bit integer with the same order. Both zeros have the same key.
u64 get_order_key(f64 x) {
    u64 negated = subtract_u64(u64(0u), x);
    return x.y >= SIGN_BIT ? negated : u64(x.x, x.y | SIGN_BIT);
}

bool is_less(f64 a, f64 b) {
    bool is_ordered = !is_unordered(a, b);
    return is_less_u64(get_order_key(a), get_order_key(b)) && is_ordered;
}

bool is_less_equal(f64 a, f64 b) {
    bool is_ordered = !is_unordered(a, b);
    return !is_less_u64(get_order_key(b), get_order_key(a)) && is_ordered;
}

// A subnormal number has the exponent 1 and no implicit bit.
Unpacked unpack(f64 x) {
    int exponent = get_biased_exponent(x);
    u64 implicit_bit = u64(0u, uint(exponent != 0) << EXPONENT_SHIFT);
    return Unpacked(max(exponent, 1), x & FRACTION_MASK | implicit_bit);
}

// Bit 52 of the significand is set unless `x` is zero.
Unpacked unpack_normalized(f64 x) {
    Unpacked result = unpack(x);
    if (get_biased_exponent(x) == 0) {
        int shift = count_leading_zeros(result.significand) - (63 - FRACTION_BITS);
        result.exponent = shift > FRACTION_BITS ? ZERO_EXPONENT : 1 - shift;
        result.significand = shift_left(result.significand, shift);
    }
    return result;
}

// Rounds significand * 2^(exponent - EXPONENT_BIAS - 62). `exponent` must be positive, and bit 63
// of `significand` clear. If the sticky bit is set, normalization must not move it past bit 8.
f64 round_and_pack(uint sign_bit, int exponent, u64 significand) {
    int shift = min(count_leading_zeros(significand) - 1, exponent - 1);
    exponent = significand == u64(0u) ? 1 : exponent - shift;
    significand = shift_left(significand, shift);

    // A tie carries into the last fraction bit only if that bit is odd.
    uint increment = (1u << GUARD_BITS - 1) - 1u + (significand.x >> GUARD_BITS & 1u);
    u64 rounded = shift_right(add_u64(significand, u64(increment, 0u)), GUARD_BITS);
    // The implicit bit adds 1 to the exponent field, and so does a carry out of the significand.
    rounded.y += uint(exponent - 1) << EXPONENT_SHIFT;
    return apply_sign(sign_bit, exponent >= NONFINITE_EXPONENT ? INFINITY : rounded);
}

// round_and_pack for any `exponent`.
f64 round_with_underflow(uint sign_bit, int exponent, u64 significand) {
    if (exponent < 1) {
        significand = shift_right_sticky(significand, 1 - exponent);
        exponent = 1;
    }
    return round_and_pack(sign_bit, exponent, significand);
}

f64 add_f64(f64 a, f64 b) {
    // A NaN has a larger encoding than any number.
    bool is_swapped = is_less_u64(abs_f64(a), abs_f64(b));
    f64 larger = is_swapped ? b : a;
    f64 smaller = is_swapped ? a : b;
    Unpacked x = unpack(larger);
    Unpacked y = unpack(smaller);

    // One guard bit fewer leaves bit 62 for the carry.
    u64 augend = shift_left(x.significand, GUARD_BITS - 1);
    u64 addend = shift_left(y.significand, GUARD_BITS - 1);
    addend = shift_right_sticky(addend, x.exponent - y.exponent);
    u64 negated_addend = subtract_u64(u64(0u), addend);
    u64 sum = add_u64(augend, (a.y ^ b.y) >= SIGN_BIT ? negated_addend : addend);

    // x - x is +0 for a finite x, and NaN for an infinite x.
    bool cancels = a == negate_f64(b);
    f64 rounded = round_and_pack(get_sign(larger), x.exponent + 1, sum);
    return is_finite(larger) ? (cancels ? ZERO : rounded) : (cancels ? NAN : larger);
}

f64 subtract_f64(f64 a, f64 b) {
    return add_f64(a, negate_f64(b));
}

bool are_finite(f64 a, f64 b) {
    return max(a.y & INFINITY.y, b.y & INFINITY.y) != INFINITY.y;
}

// Returns a * b for operands that are not both finite.
f64 multiply_nonfinite(f64 a, f64 b) {
    bool is_invalid = any(bvec3(is_unordered(a, b), is_zero(a), is_zero(b)));
    return apply_sign(get_sign(a ^ b), is_invalid ? NAN : INFINITY);
}

// Returns the exact magnitude of a * b. Its top 64 bits have the scale of round_and_pack for
// `exponent`. Unless it is zero, its leading bit is bit 124 or 125. Its low 20 bits are clear.
u128 multiply_exactly(f64 a, f64 b, out int exponent) {
    Unpacked x = unpack_normalized(a);
    Unpacked y = unpack_normalized(b);
    exponent = x.exponent + y.exponent - EXPONENT_BIAS + 2;
    return multiply_extended(
        shift_left(x.significand, GUARD_BITS), shift_left(y.significand, GUARD_BITS));
}

f64 multiply_f64(f64 a, f64 b) {
    int exponent;
    u128 product = multiply_exactly(a, b, exponent);
    u64 significand = set_sticky_bit(product.zw, product.xy != u64(0u));
    f64 rounded = round_with_underflow(get_sign(a ^ b), exponent, significand);
    f64 nonfinite = multiply_nonfinite(a, b);
    return are_finite(a, b) ? rounded : nonfinite;
}

// Returns a * b + c for operands that are not all finite.
f64 fma_nonfinite(f64 a, f64 b, f64 c) {
    f64 product = multiply_nonfinite(a, b);
    bool is_invalid = any(bvec2(is_nan(c), product == negate_f64(c)));
    return are_finite(a, b) ? c : (is_invalid ? NAN : product);
}

f64 fma_f64(f64 a, f64 b, f64 c) {
    int product_exponent;
    u128 product = multiply_exactly(a, b, product_exponent);
    uint product_sign = get_sign(a ^ b);
    Unpacked z = unpack_normalized(c);
    u128 addend = u128(0u, 0u, shift_left(z.significand, GUARD_BITS - 1));
    uint addend_sign = get_sign(c);

    // Align the term with the smaller exponent. It loses bits only if it is too small to cancel.
    int exponent_difference = product_exponent - (z.exponent + 1);
    bool is_swapped = exponent_difference < 0;
    u128 aligned = shift_right_sticky_u128(is_swapped ? product : addend, abs(exponent_difference));
    if (product_sign != addend_sign) {
        aligned = negate_u128(aligned);
    }
    u128 sum = add_u128(is_swapped ? addend : product, aligned);
    uint sign_bit = (is_swapped ? addend_sign : product_sign) ^ sum.w & SIGN_BIT;
    if (sum.w >= SIGN_BIT) {
        sum = negate_u128(sum);
    }
    if (sum == u128(0u)) {
        sign_bit = product_sign & addend_sign;
    }

    int shift = count_leading_zeros(sum.zw) - 1;
    sum = shift_left_u128(sum, shift);
    int exponent = max(product_exponent, z.exponent + 1) - shift;
    f64 rounded = round_with_underflow(sign_bit, exponent, set_sticky_bit(sum.zw, sum.xy != u64(0u)));
    f64 nonfinite = fma_nonfinite(a, b, c);
    return all(bvec2(are_finite(a, b), is_finite(c))) ? rounded : nonfinite;
}

// Returns the significand for round_and_pack, given an integer `estimate` whose error is less than
// 1, and a signed `remainder` with the sign of the exact value minus `estimate`.
u64 correct_estimate(u64 estimate, u64 remainder, int shift) {
    u64 truncated = subtract_u64(estimate, u64(remainder.y >> 31, 0u));
    return set_sticky_bit(shift_left(truncated, shift), remainder != u64(0u));
}

// One step of long division with signed digits of 18 bits. Vulkan's precision rules bound the
// relative error of a digit's estimate by 2^-20. A digit is at most 2^19 in magnitude, so its error
// after rounding is less than 1, and the new remainder is smaller than `divisor`.
void append_quotient_digit(inout u64 quotient, inout u64 remainder, u64 divisor, float reciprocal) {
    const int DIGIT_BITS = 18;
    float estimate = estimate_i64(remainder) * reciprocal * float(1 << DIGIT_BITS);
    u64 digit = sign_extend(int(roundEven(estimate)));
    quotient = add_u64(shift_left(quotient, DIGIT_BITS), digit);
    remainder = subtract_u64(shift_left(remainder, DIGIT_BITS), multiply_u64(digit, divisor));
}

f64 divide_f64(f64 a, f64 b) {
    Unpacked x = unpack_normalized(a);
    Unpacked y = unpack_normalized(b);
    float reciprocal = 1.0 / estimate_i64(y.significand);
    u64 quotient = u64(0u);
    u64 remainder = x.significand;
    append_quotient_digit(quotient, remainder, y.significand, reciprocal);
    append_quotient_digit(quotient, remainder, y.significand, reciprocal);
    append_quotient_digit(quotient, remainder, y.significand, reciprocal);

    // `quotient` has 54 fraction bits, and round_and_pack expects 62.
    uint sign_bit = get_sign(a ^ b);
    int exponent = x.exponent - y.exponent + EXPONENT_BIAS;
    f64 rounded = round_with_underflow(sign_bit, exponent, correct_estimate(quotient, remainder, 8));

    bool overflows = any(bvec2(is_infinite(a), is_zero(b)));
    bool underflows = any(bvec2(is_zero(a), is_infinite(b)));
    bool is_invalid = is_unordered(a, b) || overflows && underflows;
    f64 special = apply_sign(sign_bit, is_invalid ? NAN : (overflows ? INFINITY : ZERO));
    return is_invalid || overflows || underflows ? special : rounded;
}

// Returns radicand - root^2 as a signed integer with 2 * `root_bits` fraction bits. `radicand` has
// 52 fraction bits. The difference is small, so the low 64 bits of both terms determine it.
u64 get_root_remainder(u64 radicand, u64 root, int root_bits) {
    u64 scaled = shift_left(radicand, 2 * root_bits - FRACTION_BITS);
    return subtract_u64(scaled, multiply_u64(root, root));
}

// One Newton step, which extends `root` from `old_bits` to `new_bits` fraction bits.
u64 refine_root(u64 radicand, u64 root, float inverse_root, int old_bits, int new_bits) {
    float remainder = estimate_i64(get_root_remainder(radicand, root, old_bits));
    float correction = ldexp(remainder * inverse_root, new_bits - 2 * old_bits - 1);
    return add_u64(shift_left(root, new_bits - old_bits), sign_extend(int(roundEven(correction))));
}

f64 sqrt_f64(f64 a) {
    Unpacked x = unpack_normalized(a);
    int exponent = x.exponent - EXPONENT_BIAS;
    // An odd exponent moves one factor of 2 into the radicand, which is then in [1, 4).
    u64 radicand = shift_left(x.significand, exponent & 1);
    float estimate = ldexp(estimate_i64(radicand), -FRACTION_BITS);
    float inverse_root = inversesqrt(estimate);

    // The error in units of the last bit is at most 2^7, then 2^3, and then less than 1.
    u64 root = u64(ldexp(estimate * inverse_root, 26), 0u);
    root = refine_root(radicand, root, inverse_root, 26, 40);
    root = refine_root(radicand, root, inverse_root, 40, 53);
    u64 significand = correct_estimate(root, get_root_remainder(radicand, root, 53), 9);
    f64 rounded = round_and_pack(0u, max((exponent >> 1) + EXPONENT_BIAS, 1), significand);

    f64 positive_result = is_finite(a) ? rounded : a;
    return is_zero(a) ? a : (a.y >= SIGN_BIT ? NAN : positive_result);
}
