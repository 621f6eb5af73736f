//! Very deep, long or large shaders either draw correctly or fail with an info log that names the exceeded limit.
//!
//! Each case runs on a 512 KiB stack. In a soak run it must also take under a second and 256 MiB.

use std::fmt::Write;
use std::fs;
use std::process::Command;

use crate::harness::*;

/// Returns the process's CPU time in seconds, and its peak resident memory in MiB since the last call.
fn get_resource_usage() -> (f64, f64) {
    // Yielding updates the running thread's CPU time in `schedstat`.
    std::thread::yield_now();
    let threads = fs::read_dir("/proc/self/task").unwrap().flatten();
    let number = |text: &str| {
        text.split_whitespace()
            .next()
            .unwrap()
            .parse::<f64>()
            .unwrap()
    };
    let times =
        threads.filter_map(|thread| fs::read_to_string(thread.path().join("schedstat")).ok());
    let status = fs::read_to_string("/proc/self/status").unwrap();
    fs::write("/proc/self/clear_refs", "5").ok();
    (
        times.map(|text| number(&text)).sum::<f64>() / 1e9,
        number(status.split_once("VmHWM:").unwrap().1) / 1024.0,
    )
}

/// Returns the result of `work`, its CPU time in seconds, and its peak memory growth in MiB.
fn measure_cost<T>(work: impl FnOnce() -> T) -> (T, f64, f64) {
    let (start, _) = get_resource_usage();
    let (_, before) = get_resource_usage();
    let result = work();
    let (end, peak) = get_resource_usage();
    (result, end - start, peak - before)
}

/// `None` if the shader must draw green, and otherwise part of its info log.
type ExpectedError = Option<&'static str>;

fn check_cases<T: Send>(cases: Vec<(&str, T, ExpectedError)>, load: fn(&T) -> Result<(), String>) {
    let run = move || {
        let _gl = create_test_context(Api::Compatibility(4, 6));
        // SAFETY: the command takes no pointer.
        unsafe { gl::MaxShaderCompilerThreadsKHR(0) };
        for (name, source, expected_error) in cases {
            // SAFETY: the command takes no pointer.
            unsafe { gl::Clear(gl::COLOR_BUFFER_BIT) };
            let draw = |()| {
                draw_square();
                read_pixels(0, 0, 1, 1)[0]
            };
            let (outcome, seconds, mebibytes) = measure_cost(|| load(&source).map(draw));
            eprintln!("{name}: {seconds:.3} s, {mebibytes:.0} MiB");
            match expected_error {
                Some(cause) => assert!(
                    outcome.as_ref().is_err_and(|log| log.contains(cause)),
                    "{name}: {outcome:?}"
                ),
                None => assert_eq!(outcome, Ok(GREEN), "{name}"),
            }
            assert!(
                select_test_length(0, 1) == 0 || seconds < 1.0 && mebibytes < 256.0,
                "{name} exceeds 1 s or 256 MiB"
            );
        }
    };
    std::thread::scope(|scope| {
        std::thread::Builder::new()
            .stack_size(512 << 10)
            .spawn_scoped(scope, run)
            .unwrap()
            .join()
    })
    .unwrap();
}

fn check_glsl(cases: Vec<(&str, String, ExpectedError)>) {
    check_cases(cases, |source| link_fragment(source.as_bytes()).map(drop));
}

/// A fragment shader that is green if `body` leaves `x` at `expected`. `x`, `u` and `k` start at 1, and `x` varies.
fn build_fragment_source(globals: &str, body: &str, expected: usize) -> String {
    format!(
        "#version 460\n{globals}\nuniform float u = 1; uniform int k = 1; out vec4 color;
        void main() {{ float x = min(ceil(gl_FragCoord.x), 1); {body}; color = vec4(0, x == {expected}, 0, 1); }}"
    )
}

fn concat_indexed(count: usize, text: impl Fn(usize) -> String) -> String {
    (0..count).map(text).collect()
}

fn nest_text(depth: usize, open: &str, middle: &str, close: &str) -> String {
    [&open.repeat(depth), middle, &close.repeat(depth)].concat()
}

/// `f0` adds 1, and each later function has `body`, in which `F` is the one before it.
fn build_call_chain(count: usize, body: &str, expected: usize) -> String {
    let function = |n| {
        format!(
            "float f{}(float x) {{ {} }}",
            n + 1,
            body.replace('F', &format!("f{n}"))
        )
    };
    build_fragment_source(
        &format!(
            "float f0(float x) {{ return x + 1; }}{}",
            concat_indexed(count, function)
        ),
        &format!("x = f{count}(x)"),
        expected,
    )
}

#[test]
fn deeply_nested_glsl_draws_or_reports_limit() {
    let deep = |depth, open, middle, close| {
        build_fragment_source(
            "#define SAME(a) a",
            &nest_text(depth, open, middle, close),
            2,
        )
    };
    let arms = concat_indexed(15, |arm| format!("if (x < -{arm}) x = 0; else "));
    let branches =
        concat_indexed(100, |n| format!("if (x > {n}) {{ x += u;")) + &"} else x = -u;".repeat(100);
    check_glsl(vec![
        (
            "100,000 parentheses",
            deep(100_000, "(", "x++", ")"),
            Some("deeper than 128"),
        ),
        (
            "100,000 braces",
            deep(100_000, "{", "x++;", "}"),
            Some("deeper than 128"),
        ),
        (
            "100,000 signs",
            deep(100_000, "- ", "x++", ""),
            Some("deeper than 128"),
        ),
        (
            "100,000 assignments",
            deep(100_000, "x = ", "2", ""),
            Some("deeper than 128"),
        ),
        (
            "100,000 selections",
            deep(100_000, "x < 0 ? 0 : ", "x++", ""),
            Some("deeper than 128"),
        ),
        (
            "100,000 ifs",
            deep(100_000, "if (x > 0) ", "x++", ""),
            Some("deeper than 128"),
        ),
        (
            "100,000 macro calls",
            deep(100_000, "SAME(", "x++", ")"),
            Some("macros expand to more than"),
        ),
        (
            "100,000 dimensions",
            build_fragment_source("", &format!("float a{}", "[1]".repeat(100_000)), 1),
            Some("deeper than"),
        ),
        (
            "100,000 #if",
            build_fragment_source(&nest_text(100_000, "#if 1\n", "", "#endif\n"), "", 1),
            None,
        ),
        (
            "100,000 swizzles",
            build_fragment_source("", &format!("x = x{}", ".xx.y".repeat(50_000)), 1),
            None,
        ),
        ("120 parentheses", deep(120, "(", "x++", ")"), None),
        ("100 ifs", build_fragment_source("", &branches, 101), None),
        (
            "6 else-if chains",
            deep(6, &format!("{arms} {{"), "x++;", "}"),
            None,
        ),
        (
            "120 else-if chains",
            deep(
                120,
                &format!(
                    "if (false) {{}} else {}if (true) {{",
                    arms.replace("x < -", "0 < -")
                ),
                "x++;",
                "}",
            ),
            None,
        ),
        (
            "30 loops",
            deep(30, "for (int i = 0; i < k; i++) ", "x++", ""),
            None,
        ),
        (
            "120 loops",
            deep(120, "for (int i = 0; i < k; i++) ", "x++", ""),
            Some("levels of control flow"),
        ),
        (
            "100 calls",
            build_call_chain(100, "return F(x) + 1;", 102),
            None,
        ),
        (
            "100 calls in branches",
            build_call_chain(100, "if (x > 0) x = F(x); return x;", 2),
            Some("levels of control flow"),
        ),
        (
            "10,000 calls",
            build_call_chain(10_000, "return F(x);", 2),
            Some("levels of calls"),
        ),
    ]);
}

#[test]
fn long_glsl_draws_or_reports_limit() {
    let chain = |arms| {
        concat_indexed(arms, |arm| {
            format!("if (k == {arm}) x = {}; else ", arm + 5)
        })
    };
    let switch = |cases| {
        format!(
            "switch (k) {{ {} }}",
            concat_indexed(cases, |case| format!(
                "case {case}: x = {}; break;",
                case + 5
            ))
        )
    };
    let table = |size: usize| format!("const float table[] = {{ {} }};", "3,".repeat(size));
    let parameters = concat_indexed(100_000, |n| format!("int p{n}, "));
    check_glsl(vec![
        (
            "a sum of 200,000 terms",
            build_fragment_source("", &format!("x = x{}", " + u".repeat(200_000)), 0),
            Some("32768 terms"),
        ),
        (
            "a sum of 200,000 constants",
            build_fragment_source("", &format!("x *= 0{}", " + 1".repeat(200_000)), 200_000),
            None,
        ),
        (
            "a sum of 2,000 terms",
            build_fragment_source("", &format!("x = x{}", " + u".repeat(2000)), 2001),
            None,
        ),
        (
            "300,000 statements",
            build_fragment_source("", &"x = u;".repeat(300_000), 0),
            Some("statements or operations"),
        ),
        (
            "200 else-ifs",
            build_fragment_source("", &chain(200), 6),
            None,
        ),
        (
            "200,000 else-ifs",
            build_fragment_source("", &chain(200_000), 6),
            Some("more than 2097152 tokens"),
        ),
        (
            "200 cases",
            build_fragment_source("", &switch(200), 6),
            None,
        ),
        (
            "20,000 cases",
            build_fragment_source("", &switch(20_000), 6),
            Some("cases in a switch"),
        ),
        (
            "a table of 200",
            build_fragment_source(&table(200), "x = table[k]", 3),
            None,
        ),
        (
            "a table of 200,000",
            build_fragment_source(&table(200_000), "x = table[k]", 3),
            Some("constant or used as a whole"),
        ),
        (
            "100,000 parameters",
            build_fragment_source(&format!("void unused({parameters}int last) {{}}"), "", 1),
            None,
        ),
        (
            "20,000 members",
            build_fragment_source(
                &format!(
                    "buffer B {{ {} }};",
                    concat_indexed(20_000, |n| format!("int m{n};"))
                ),
                "",
                1,
            ),
            Some("16383 members"),
        ),
        (
            "a name of a million letters",
            build_fragment_source("", &format!("int {}", "n".repeat(1_000_000)), 1),
            Some("longer than"),
        ),
    ]);
}

#[test]
fn exponential_expansion_reports_limit() {
    let macros = |line: &str| {
        concat_indexed(40, |n| {
            line.replace("NEW", &format!("M{}", n + 1))
                .replace("OLD", &format!("M{n}"))
        })
    };
    let samplers = concat_indexed(40, |n| {
        format!("void g{}(sampler2D s) {{ g{n}(s); g{n}(s); }}", n + 1)
    });
    let constants = concat_indexed(40, |n| {
        format!(
            "const int c{}{} = {{ c{n}, c{n} }};",
            n + 1,
            "[2]".repeat(n + 1)
        )
    });
    check_glsl(vec![
        (
            "macros",
            build_fragment_source(&macros("#define NEW OLD + OLD\n"), "x = M40", 0),
            Some("macros expand to more than"),
        ),
        (
            "macro arguments",
            build_fragment_source("#define T(a) a + a", &nest_text(40, "T(", "x", ")"), 0),
            Some("macros expand to"),
        ),
        (
            "pasting",
            build_fragment_source(
                "#define P(a) a##a\n#define T(a) P(a)",
                &nest_text(40, "T(", "x", ")"),
                0,
            ),
            Some("error"),
        ),
        (
            "calls",
            build_call_chain(40, "return F(F(x));", 0),
            Some("with its calls inlined"),
        ),
        (
            "calls, 8 times",
            build_call_chain(8, "return F(F(x));", 257),
            None,
        ),
        (
            "calls with samplers",
            build_fragment_source(
                &format!("uniform sampler2D t; void g0(sampler2D s) {{}}{samplers}"),
                "g40(t)",
                0,
            ),
            Some("with its calls inlined"),
        ),
        (
            "structures",
            build_fragment_source(
                &format!(
                    "struct M0 {{ int i; }};{}",
                    macros("struct NEW { OLD a, b; };")
                ),
                "",
                0,
            ),
            Some("members in all"),
        ),
        (
            "constants",
            build_fragment_source(&format!("const int c0 = 1;{constants}"), "", 0),
            Some("scalars"),
        ),
    ]);
}

#[test]
fn huge_arrays_report_limit() {
    let declared = |globals| build_fragment_source(globals, "x = a[k]", 0);
    let long_name = format!(
        "struct S {{ int {}; }}; buffer B {{ S a[1][60000]; }};",
        "n".repeat(60_000)
    );
    check_glsl(vec![
        (
            "a global of 2 billion",
            declared("float a[2000000000];"),
            Some("scalars"),
        ),
        (
            "a uniform of 4 billion",
            declared("uniform float a[4000000000u];"),
            Some("scalars"),
        ),
        (
            "an input of 2 billion",
            declared("in float a[2000000000];"),
            Some("scalars"),
        ),
        (
            "a block member of 2 billion",
            declared("buffer B { float a[2000000000]; };"),
            Some("scalars"),
        ),
        (
            "65,536 cubed",
            declared("float a[65536][65536][65536];"),
            Some("scalars"),
        ),
        (
            "an index of 2 billion",
            build_fragment_source("float a[];", "x = a[2000000000]", 0),
            Some("elements that are allowed"),
        ),
        (
            "a global of a million",
            build_fragment_source("float a[1000000];", "a[k] = x; x = a[1]", 0),
            Some("scalars in the arrays"),
        ),
        (
            "an unused global of a million",
            build_fragment_source("float a[1000000];", "", 1),
            None,
        ),
        (
            "a uniform of a million",
            declared("uniform float a[1000000];"),
            Some("uniform components"),
        ),
        (
            "a million samplers",
            build_fragment_source(
                "uniform sampler2D t[1000000];",
                "x = texture(t[k], vec2(0)).x",
                0,
            ),
            Some("locations"),
        ),
        (
            "200 million blocks",
            build_fragment_source("buffer B { float f; } a[200000000];", "x = a[k].f", 0),
            Some("storage blocks"),
        ),
        (
            "10 million members",
            build_fragment_source("buffer B { float a[1][10000000][1]; };", "", 1),
            Some("too many members"),
        ),
        (
            "4 GB of names",
            build_fragment_source(&long_name, "", 1),
            Some("characters in the names"),
        ),
        (
            "a copy of a million",
            build_fragment_source("buffer B { float a[1000000], b[1000000]; };", "a = b", 1),
            Some("as a whole"),
        ),
    ]);
}

#[test]
fn recursive_and_exponential_includes_report_limit() {
    let including = |path| {
        build_fragment_source(
            &format!("#extension GL_ARB_shading_language_include : require\n#include \"{path}\""),
            "",
            1,
        )
    };
    let cases = vec![
        (
            "a cycle",
            including("/cycle"),
            Some("#include nests deeper than"),
        ),
        (
            "includes that double",
            including("/40"),
            Some("expand to more than"),
        ),
    ];
    check_cases(cases, |source| {
        let doubling = (0..40).map(|n| {
            (
                format!("/{}", n + 1),
                format!("#include \"/{n}\"\n").repeat(2),
            )
        });
        let others = [("/0", ""), ("/cycle", "#include \"/cycle\"")]
            .map(|(path, text)| (path.into(), text.into()));
        for (path, text) in doubling.chain(others) {
            let path_length = path.len() as i32;
            let length = text.len() as i32;
            // SAFETY: both strings are passed with their lengths.
            unsafe {
                gl::NamedStringARB(
                    gl::SHADER_INCLUDE_ARB,
                    path_length,
                    path.as_ptr().cast(),
                    length,
                    text.as_ptr().cast(),
                )
            };
        }
        link_fragment(source.as_bytes()).map(drop)
    });
}

#[test]
fn large_assembly_programs_draw_or_report_limit() {
    let program = |body: String| {
        format!("!!ARBfp1.0\nTEMP t; MOV t, {{0, 1, 0, 1}};{body} MOV result.color, t; END")
    };
    let cases = vec![
        (
            "200,000 instructions",
            program("ADD t, t, t;".repeat(200_000)),
            Some("more than 16384 instructions"),
        ),
        (
            "16,000 instructions",
            program("MUL t.yw, t, t;".repeat(16_000)),
            None,
        ),
        (
            "1,000 that read an input",
            program("MAX t.y, t, fragment.color;".repeat(1000)),
            None,
        ),
        (
            "200,000 temporaries",
            program(format!(
                "TEMP {}u;",
                concat_indexed(200_000, |n| format!("t{n},"))
            )),
            Some("temporaries"),
        ),
        (
            "an array of 2 billion",
            program("PARAM a[2000000000] = {0};".into()),
            Some("an integer below"),
        ),
        (
            "an array of a million",
            program(format!(
                "PARAM a[] = {{{}0}};",
                "program.env[0..999],".repeat(1000)
            )),
            Some("too many array"),
        ),
        (
            "100,000 braces",
            program(format!("PARAM a = {};", nest_text(100_000, "{", "0", "}"))),
            Some("expected a number"),
        ),
        (
            "200,000 aliases",
            program(concat_indexed(200_000, |n| format!("ALIAS a{n} = t;"))),
            None,
        ),
    ];
    check_cases(cases, |text| load_assembly(text.as_bytes()));
}

/// A compute module with these declarations and this body of `main`.
fn assemble_spirv(declarations: &str, body: &str) -> Vec<u8> {
    let directory = tempfile::tempdir().unwrap();
    let [text, binary] = ["text", "binary"].map(|name| directory.path().join(name));
    let source = format!(
        "OpCapability Shader OpMemoryModel Logical GLSL450
        OpEntryPoint GLCompute %main \"main\" OpExecutionMode %main LocalSize 1 1 1
        %void = OpTypeVoid %plain = OpTypeFunction %void %bool = OpTypeBool %true = OpConstantTrue %bool
        %t0 = OpTypeInt 32 0 %billions = OpConstant %t0 4000000000 %million = OpConstant %t0 1000000 {declarations}
        %main = OpFunction %void None %plain %entry = OpLabel {body} OpReturn OpFunctionEnd"
    );
    fs::write(&text, source).unwrap();
    run_checked(
        Command::new("spirv-as")
            .args(["--target-env", "opengl4.5", "-o"])
            .args([&binary, &text]),
    );
    fs::read(binary).unwrap()
}

#[test]
fn extreme_spirv_reports_limit() {
    let functions = |count: usize, calls| {
        concat_indexed(count + 1, |n| {
            let body = concat_indexed(if n > 0 { calls } else { 0 }, |call| {
                format!("%c{n}_{call} = OpFunctionCall %void %f{} ", n - 1)
            });
            format!(
                "%f{n} = OpFunction %void None %plain %l{n} = OpLabel {body} OpReturn OpFunctionEnd "
            )
        })
    };
    let mut branches = concat_indexed(10_000, |n| {
        format!(
            "OpSelectionMerge %m{n} None OpBranchConditional %true %b{n} %m{n} %b{n} = OpLabel "
        )
    });
    (0..10_000)
        .rev()
        .for_each(|n| write!(branches, "OpBranch %m{n} %m{n} = OpLabel ").unwrap());
    let types = |count, parts: fn(usize) -> String| {
        concat_indexed(count, |n| {
            format!("%t{} = OpTypeStruct {} ", n + 1, parts(n))
        })
    };
    let nulls = concat_indexed(1000, |n| format!("%n{n} = OpConstantNull %array "));
    let cases = vec![
        (
            "calls that double",
            assemble_spirv(&functions(40, 2), "%c = OpFunctionCall %void %f40"),
            Some("calls inlined"),
        ),
        (
            "10,000 calls",
            assemble_spirv(&functions(10_000, 1), "%c = OpFunctionCall %void %f10000"),
            Some("levels of calls"),
        ),
        (
            "10,000 branches",
            assemble_spirv("", &branches),
            Some("deeper than 128"),
        ),
        (
            "structures that double",
            assemble_spirv(&types(40, |n| format!("%t{n} %t{n}")), ""),
            Some("members in all"),
        ),
        (
            "10,000 structures",
            assemble_spirv(&types(10_000, |n| format!("%t{n}")), ""),
            Some("deeper than 32"),
        ),
        (
            "an array of 4 billion",
            assemble_spirv("%array = OpTypeArray %t0 %billions", ""),
            Some("scalars"),
        ),
        (
            "a billion zeros",
            assemble_spirv(&format!("%array = OpTypeArray %t0 %million {nulls}"), ""),
            Some("constants have"),
        ),
    ];
    check_cases(cases, |binary| {
        link_shaders(&[create_spirv_shader(gl::COMPUTE_SHADER, binary, &[])]).map(drop)
    });
}

/// The program binary's size is a proxy for memory use and for disk cache traffic.
#[test]
fn program_binary_size_is_linear_in_source_size() {
    let _gl = create_test_context(Api::Core(4, 6));
    let list =
        |count: usize, item: &str| concat_indexed(count, |n| item.replace('N', &n.to_string()));
    let kinds = [
        ("lines", 300usize, "", "", "", "x = x * u + N;"),
        ("locals", 100, "", "", "", "float vN = x * u; x += vN;"),
        (
            "functions",
            30,
            "",
            "float fN(float x) { return x * x + N; }",
            "",
            "x = fN(x);",
        ),
        ("uniforms", 80, "", "uniform float uN;", "", "x += uN;"),
        (
            "block members",
            100,
            "uniform B {",
            "float mN;",
            "} b;",
            "x += b.mN;",
        ),
        (
            "structure members",
            100,
            "struct S {",
            "float mN;",
            "} s;",
            "x += s.mN;",
        ),
        (
            "constants",
            100,
            "",
            "const float cN = N;",
            "",
            "x = x * u + cN;",
        ),
        (
            "table entries",
            100,
            "const float t[] = {",
            "N,",
            "};",
            "x += t[k + N];",
        ),
        ("varyings", 100, "", "in float vN;", "", ""),
    ];
    for (name, base_count, open, declaration, close, statement) in kinds {
        let measure = |factor: &usize| {
            let count = base_count * factor;
            let globals = [open, &list(count, declaration), close].concat();
            let outputs = if name == "varyings" {
                list(count, "out float vN;")
            } else {
                String::new()
            };
            let stores = if name == "varyings" {
                list(count, "vN = N;")
            } else {
                String::new()
            };
            let vertex = format!("#version 460\n{outputs} void main() {{ {stores} }}");
            // With no vertex stage, nothing goes to the Vulkan driver.
            let mut sources = vec![(
                gl::FRAGMENT_SHADER,
                build_fragment_source(&globals, &list(count, statement), 0),
            )];
            sources.extend((name == "varyings").then_some((gl::VERTEX_SHADER, vertex)));
            let compile =
                |(stage, source): &(u32, String)| create_glsl_shader(*stage, source.as_bytes());
            let (program, seconds, _) = measure_cost(|| {
                link_shaders(&Vec::from_iter(sources.iter().map(compile))).unwrap()
            });
            let bytes = get_program_parameter(program, gl::PROGRAM_BINARY_LENGTH);
            eprintln!("{count} {name}: {:.1} ms, {bytes} bytes", seconds * 1e3);
            bytes
        };
        let sizes: Vec<_> = [1, 10, 100]
            .iter()
            .take(select_test_length(2, 3))
            .map(measure)
            .collect();
        assert!(
            sizes.windows(2).all(|pair| pair[1] < 13 * pair[0]),
            "{name}: {sizes:?}"
        );
    }
}
