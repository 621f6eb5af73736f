// `Reduction::apply`. A uvec2 holds the low and the high word of a 64-bit integer.
#define OVERFLOW_COUNT 1u
#define DIFFERENCE 2u
#define VALUES_PER_SEGMENT 11u

layout(local_size_x = 1) in;
layout(std430) readonly buffer Segments { uvec2 values[]; };
layout(std430) writeonly buffer Result { uvec2 result; };
layout(std140) uniform Reduction { uvec2 mask, scale, max_value; uint operation, value_index, segment_count; };

uvec2 add(uvec2 left, uvec2 right) {
    uvec2 sum = left + right;
    return uvec2(sum.x, sum.y + uint(sum.x < left.x));
}

uvec2 subtract(uvec2 left, uvec2 right) {
    return left - right - uvec2(0u, left.x < right.x);
}

uvec2 multiply(uint left, uint right) {
    uint high, low;
    umulExtended(left, right, high, low);
    return uvec2(low, high);
}

void main() {
    uvec2 total = uvec2(0u);
    for (uint segment = 0u; segment < segment_count; segment++) {
        uint first = segment * VALUES_PER_SEGMENT;
        if (operation == OVERFLOW_COUNT)
            total.x += uint(values[first] != values[first + 1u]);
        else if (operation == DIFFERENCE)
            total = subtract(values[first], total);
        else
            total = add(total, values[first + value_index]);
    }
    total &= mask;
    // Bits 32 to 95 of the product.
    uvec2 scaled = uvec2(multiply(total.x, scale.x).y, total.y * scale.y);
    scaled = add(scaled, add(multiply(total.x, scale.y), multiply(total.y, scale.x)));
    bool saturates = scaled.y > max_value.y || scaled.y == max_value.y && scaled.x > max_value.x;
    result = saturates ? max_value : scaled;
}
