//! Emulated operations against Rust's `f64`, and against the compiler's constant folding.

use super::*;

const GROUP_SIZE: usize = 64;

/// A GLSL expression of the doubles `a`, `b` and `c`, and its reference implementation.
type Case = (&'static str, fn(f64, f64, f64) -> f64);

/// The results must have the same bits as the reference, except that all NaNs are equivalent.
const BASIC_OPERATIONS: &[Case] = &[
    ("a + b", |a, b, _| a + b),
    ("a - b", |a, b, _| a - b),
    ("a * b", |a, b, _| a * b),
    ("a / b", |a, b, _| a / b),
    ("fma(a, b, c)", f64::mul_add),
    ("sqrt(a)", |a, _, _| a.sqrt()),
    ("sqrt(abs(c))", |_, _, c| c.abs().sqrt()),
    ("-a", |a, _, _| -a),
    ("a == b", |a, b, _| f64::from(a == b)),
    ("a != b", |a, b, _| f64::from(a != b)),
    ("a < b", |a, b, _| f64::from(a < b)),
    ("a <= b", |a, b, _| f64::from(a <= b)),
    ("a > b", |a, b, _| f64::from(a > b)),
    ("a >= b", |a, b, _| f64::from(a >= b)),
    ("isnan(a)", |a, _, _| f64::from(a.is_nan())),
    ("isinf(a)", |a, _, _| f64::from(a.is_infinite())),
];

const CONVERSIONS: &[Case] = &[
    ("float(a)", |a, _, _| (a as f32).into()),
    ("uintBitsToFloat(unpackDouble2x32(a).y)", |a, _, _| {
        f32::from_bits((a.to_bits() >> 32) as u32).into()
    }),
    ("int(unpackDouble2x32(a).y)", |a, _, _| {
        ((a.to_bits() >> 32) as i32).into()
    }),
    ("unpackDouble2x32(a).x", |a, _, _| {
        (a.to_bits() as u32).into()
    }),
    (
        "int(clamp(a, -2147483648.9lf, 2147483647.9lf))",
        |a, _, _| (a.max(i32::MIN.into()) as i32).into(),
    ),
    ("uint(clamp(a, 0.0lf, 4294967295.9lf))", |a, _, _| {
        (a as u32).into()
    }),
    ("bool(a)", |a, _, _| f64::from(a != 0.0)),
];

const INT64_CONVERSIONS: &[Case] = &[
    ("doubleBitsToInt64(a)", |a, _, _| a.to_bits() as i64 as f64),
    ("doubleBitsToUint64(dvec3(a, b, c)).y", |_, b, _| {
        b.to_bits() as f64
    }),
    (
        "uint64BitsToDouble(doubleBitsToUint64(a) >> 1)",
        |a, _, _| f64::from_bits(a.to_bits() >> 1),
    ),
    ("int64_t(clamp(a, -9e18lf, 9e18lf))", |a, _, _| {
        (a.max(-9e18) as i64).min(9e18 as i64) as f64
    }),
    ("uint64_t(clamp(a, 0.0lf, 18e18lf))", |a, _, _| {
        (a as u64).min(18e18 as u64) as f64
    }),
];

const COMMON_FUNCTIONS: &[Case] = &[
    ("trunc(a)", |a, _, _| a.trunc()),
    ("floor(a)", |a, _, _| a.floor()),
    ("ceil(a)", |a, _, _| a.ceil()),
    ("roundEven(a)", |a, _, _| a.round_ties_even()),
    ("fract(a)", |a, _, _| a - a.floor()),
    ("modf(a, whole)", |a, _, _| {
        if a.is_infinite() { 0.0 } else { a.fract() }.copysign(a)
    }),
    ("(modf(a, whole), whole)", |a, _, _| a.trunc()),
    ("mod(a, b)", |a, b, _| a - b * (a / b).floor()),
    ("inversesqrt(a)", |a, _, _| a.sqrt().recip()),
    ("isnan(a) ? a : sign(a)", |a, _, _| {
        if a == 0.0 { 0.0 } else { a.signum() }
    }),
    (
        "min(a, b)",
        |a, b, _| if b < a || a.is_nan() { b } else { a },
    ),
    (
        "max(a, b)",
        |a, b, _| if a < b || a.is_nan() { b } else { a },
    ),
    ("step(a, b)", |a, b, _| if b < a { 0.0 } else { 1.0 }),
    ("mix(a, b, c)", |a, b, c| a * (1.0 - c) + b * c),
    ("frexp(a, exponent)", |a, _, _| split_exponent(a).0),
    ("(frexp(a, exponent), exponent)", |a, _, _| {
        split_exponent(a).1.into()
    }),
    ("ldexp(a, int(unpackDouble2x32(b).x) >> 19)", |a, b, _| {
        scale_by_power_of_two(a, b.to_bits() as i32 >> 19)
    }),
    ("ldexp(a, int(unpackDouble2x32(b).x))", |a, b, _| {
        scale_by_power_of_two(a, b.to_bits() as i32)
    }),
];

// SAFETY: these are the signatures in the C library's `math.h`.
unsafe extern "C" {
    safe fn frexp(value: f64, exponent: &mut i32) -> f64;
    #[link_name = "ldexp"]
    safe fn scale_by_power_of_two(value: f64, exponent: i32) -> f64;
}

fn split_exponent(value: f64) -> (f64, i32) {
    let mut exponent = 0;
    let significand = frexp(value, &mut exponent);
    (significand, exponent)
}

/// Returns the boundaries of the double, float and integer ranges, with both signs.
fn list_special_values() -> Vec<f64> {
    let powers = [
        -1074, -1023, -1022, -537, -150, -149, -126, -53, -1, 0, 31, 32, 52, 53, 128, 512, 1023,
    ];
    let magnitudes = powers
        .map(|exponent| scale_by_power_of_two(1.0, exponent))
        .into_iter()
        .flat_map(|power| [power.next_down(), power, power.next_up()])
        .chain([
            1.5,
            2.5,
            3.0,
            f32::MAX.into(),
            f64::MAX,
            f64::INFINITY,
            f64::NAN,
        ])
        .chain([f64::from_bits(f64::INFINITY.to_bits() + 1)]);
    magnitudes.flat_map(|value| [value, -value]).collect()
}

/// Returns a double near `2^exponent`. Long runs of equal fraction bits cause ties and carries.
fn create_random_double(random: &mut Random, exponent: i32) -> f64 {
    let noise = u64::from_le_bytes(random.create_bytes(8).try_into().unwrap());
    let run = u64::MAX << random.next_below(53);
    let other_run = u64::MAX << random.next_below(53);
    let fraction = random.pick(&[
        noise,
        noise & run,
        noise | !run,
        run ^ other_run,
        !(run ^ other_run),
    ]);
    let significand = f64::from_bits(1f64.to_bits() | fraction & ((1 << 52) - 1));
    scale_by_power_of_two(significand, exponent) * random.pick(&[1.0, -1.0])
}

fn create_random_operands(random: &mut Random) -> [f64; 3] {
    let create_exponent = |random: &mut Random| {
        let range = random.pick(&[2, 60, 160, 1075]);
        random.next_below(2 * range) as i32 - range as i32
    };
    let a_exponent = create_exponent(random);
    let b_exponent = random.pick(&[0, a_exponent, -a_exponent]) + create_exponent(random);
    let c_exponent = a_exponent + b_exponent + create_exponent(random);
    let [a, b, c] =
        [a_exponent, b_exponent, c_exponent].map(|exponent| create_random_double(random, exponent));
    random.pick(&[
        [a, b, c],
        // These give cancellation in fma, and quotients and roots that are almost exact.
        [a, b, -(a * b)],
        [a * b, b, b * b],
        [(a * b).next_up(), b, (b * b).next_down()],
    ])
}

fn list_operands() -> Vec<[f64; 3]> {
    let specials = list_special_values();
    let mut random = Random::new(0);
    let mut operands = Vec::new();
    for &a in &specials {
        for &b in &specials {
            let addends = [0.0, -0.0, f64::INFINITY, -(a * b), random.pick(&specials)];
            operands.extend(addends.map(|c| [a, b, c]));
        }
    }
    let count =
        (operands.len() + select_test_length(100_000, 900_000)).next_multiple_of(GROUP_SIZE);
    operands.resize_with(count, || create_random_operands(&mut random));
    operands
}

fn expect_exact_results(directives: &str, cases: &[Case]) {
    let case_count = cases.len();
    let statements: String = (0..)
        .zip(cases)
        .map(|(index, (expression, _))| format!("results[id][{index}] = double({expression});\n"))
        .collect();
    use_compute_program(&format!(
        "#version 460\n{directives}
        layout(local_size_x = {GROUP_SIZE}) in;
        layout(std430, binding = 0) buffer Results {{ double results[][{case_count}]; }};
        layout(std430, binding = 1) buffer Operands {{ double operands[][3]; }};
        void main() {{
            uint id = gl_GlobalInvocationID.x;
            double a = operands[id][0], b = operands[id][1], c = operands[id][2], whole;
            int exponent;
            {statements}
        }}"
    ));
    let operands = list_operands();
    bind_new_buffer(gl::SHADER_STORAGE_BUFFER, 1, &operands);
    let results = dispatch_compute(operands.len() / GROUP_SIZE, operands.len() * case_count);
    for (&[a, b, c], results) in operands.iter().zip(results.chunks(case_count)) {
        for ((expression, reference), actual) in cases.iter().zip(results) {
            let expected = reference(a, b, c);
            assert!(
                actual.to_bits() == expected.to_bits() || actual.is_nan() && expected.is_nan(),
                "{expression} is {actual:e}, expected {expected:e}, for a = {a:e}, b = {b:e}, c = {c:e}"
            );
        }
    }
}

#[test]
fn scalar_operations_match_ieee_754() {
    run_in_subprocess(&[EMULATED], || {
        let _context = create_context();
        for cases in [BASIC_OPERATIONS, CONVERSIONS, COMMON_FUNCTIONS] {
            expect_exact_results("", cases);
        }
    });
}

#[test]
fn int64_conversions_match_ieee_754() {
    run_in_subprocess(&[&[(MOCK_DEVICE, "shaderFloat64=0")]], || {
        let _context = create_context();
        expect_exact_results(
            "#extension GL_ARB_gpu_shader_int64 : require",
            INT64_CONVERSIONS,
        );
    });
}

/// Matrix expressions of the variables in `OPERANDS`.
const COMPOSITE_EXPRESSIONS: &[&str] = &[
    "dmat2(dot(U, V), length(U), distance(U, V), length(-S))",
    "dmat4x3(normalize(U), cross(U, V), reflect(U, V), smoothstep(V.y, 2.0 * S, U))",
    "dmat2x3(faceforward(U, V, U), faceforward(U, V, -U))",
    "dmat2(refract(U.yx / 4.0, V.zx / 4.0, 0.5), refract(U.yx / 4.0, V.zx / 4.0, S))",
    "dmat2x3(R * U.xy, V * R, S)",
    "R * dmat2(M) - matrixCompMult(R, outerProduct(U, V.yz))",
    "transpose(R) + dmat3x2(mat3x2(M))",
    "dmat2(determinant(dmat2(M)), determinant(dmat3(M)), determinant(M), 0)",
    "inverse(dmat2(M))",
    "inverse(M)",
    "dmat2x3(mix(U, V, lessThan(U, V)), ivec3(V))",
];

const OPERANDS: &str = "
    STORAGE double S = 2.3lf;
    STORAGE dvec3 U = dvec3(0.1lf, 3.7lf, -1.9lf), V = dvec3(2.2lf, -0.3lf, 1.1lf);
    STORAGE dmat2x3 R = dmat2x3(1.1lf, 2, -3, 5, 0.7lf, 13);
    STORAGE dmat4 M = dmat4(4.1lf, 1, -2, 3, 0.3lf, 5, 7, -1, 2, -6, 9, 0.9lf, 8, 1.7lf, -4, 11);";

#[test]
fn geometric_and_matrix_functions_match_constant_folding() {
    run_in_subprocess(&[EMULATED], || {
        let _context = create_context();
        for expression in COMPOSITE_EXPRESSIONS {
            let [expected, actual] = ["const", "uniform"].map(|storage| {
                use_compute_program(&format!(
                    "#version 460\n#define STORAGE {storage}\n{OPERANDS}
                    layout(local_size_x = 1) in;
                    layout(std430, binding = 0) buffer Results {{ dmat4 result; }};
                    void main() {{ result = dmat4({expression}); }}"
                ));
                dispatch_compute(1, 16)
            });
            let is_close = |(actual, expected): (&f64, &f64)| {
                (actual - expected).abs() <= 1e-13 * expected.abs()
            };
            assert!(
                expected[0] != 0.0 && actual.iter().zip(&expected).all(is_close),
                "{expression} is {actual:?}, expected {expected:?}"
            );
        }
    });
}
