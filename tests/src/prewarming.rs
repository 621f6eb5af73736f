//! Workers compile what draws are expected to need: combinations of separately linked stages, and whatever an earlier run
//! has recorded in the disk cache. Each test waits until the workers are idle, and then counts the compiles of its draws.

use std::ffi::CString;
use std::fs;
use std::path::PathBuf;
use std::ptr::null_mut;
use std::time::{Duration, Instant};

use crate::harness::*;

const SHADER_OBJECTS: Settings = &[("VITRIOL_DISABLE", ""), ("VITRIOL_MERGE", "never")];
const LIBRARIES: Settings = &[
    ("VITRIOL_DISABLE", "VK_EXT_shader_object"),
    ("VITRIOL_MERGE", "never"),
];
const PIPELINES: Settings = &[
    (
        "VITRIOL_DISABLE",
        "VK_EXT_shader_object,VK_EXT_graphics_pipeline_library",
    ),
    ("VITRIOL_MERGE", "never"),
];
const IDLE_TIMEOUT: Duration = Duration::from_secs(300);
const BLUE: [u8; 4] = [0, 0, 255, 255];

/// Returns the scheduler status of every other thread, or `None` if one of them is not sleeping.
fn read_sleeping_threads() -> Option<Vec<String>> {
    let own_path = PathBuf::from("/proc").join(fs::read_link("/proc/thread-self").unwrap());
    let tasks = fs::read_dir(own_path.parent().unwrap()).unwrap();
    let paths = tasks.map(|task| task.unwrap().path());
    let read_status = |path: PathBuf| {
        let status = fs::read_to_string(path.join("status")).ok()?;
        let is_relevant = |line: &&str| line.starts_with("State") || line.contains("ctxt_switches");
        let status: String = status.lines().filter(is_relevant).collect();
        status.contains("(sleeping)").then_some(status)
    };
    paths
        .filter(|path| *path != own_path)
        .map(read_status)
        .collect()
}

/// A thread that sleeps in two samples with no context switch between them has slept throughout. If all do, no job is left.
fn wait_for_idle_workers() {
    let start = Instant::now();
    loop {
        assert!(
            start.elapsed() < IDLE_TIMEOUT,
            "threads are still running after {IDLE_TIMEOUT:?}"
        );
        let first_sample = read_sleeping_threads();
        std::thread::sleep(Duration::from_millis(5));
        if first_sample.is_some() && first_sample == read_sleeping_threads() {
            return;
        }
    }
}

/// Runs `work` on a newly opened device, which shares only the disk cache with earlier ones.
fn run_on_new_device<T>(work: impl FnOnce() -> T) -> T {
    let display = get_display().unwrap();
    // SAFETY: the display is valid, and the version is not requested.
    unsafe { egl::Initialize(display, null_mut(), null_mut()) };
    let context = Context::new(Api::Compatibility(4, 1), SIZE, None).unwrap();
    let result = work();
    drop(context);
    // SAFETY: no object of the display is left.
    unsafe {
        egl::ReleaseThread();
        egl::Terminate(display);
    }
    result
}

/// Returns the number of compiles that a draw starts, after checking its color.
#[track_caller]
fn count_draw_compiles(expected: [u8; 4]) -> u64 {
    // SAFETY: the command takes no pointer.
    unsafe { gl::Clear(gl::COLOR_BUFFER_BIT) };
    wait_for_idle_workers();
    let compile_count = measure_counter(Counter::Compiles, draw_square);
    expect_color(expected);
    compile_count
}

fn create_separable_stage(stage: u32, body: &str) -> u32 {
    let source = CString::new(format!("#version 410\n{body}")).unwrap();
    // SAFETY: the one string ends with a NUL.
    unsafe { gl::CreateShaderProgramv(stage, 1, &source.as_ptr()) }
}

fn create_vertex_stage(color: &str) -> u32 {
    let body = format!(
        "layout(location = 0) in vec4 position; out vec4 tint; out gl_PerVertex {{ vec4 gl_Position; }};
        void main() {{ gl_Position = position; tint = vec4({color}, 1); }}"
    );
    create_separable_stage(gl::VERTEX_SHADER, &body)
}

fn create_fragment_stage(swizzle: &str) -> u32 {
    let body = format!("in vec4 tint; out vec4 color; void main() {{ color = tint.{swizzle}; }}");
    create_separable_stage(gl::FRAGMENT_SHADER, &body)
}

fn use_stages(pipeline: u32, vertex: u32, fragment: u32) {
    // SAFETY: the commands take no pointer.
    unsafe {
        gl::BindProgramPipeline(pipeline);
        gl::UseProgramStages(pipeline, gl::VERTEX_SHADER_BIT, vertex);
        gl::UseProgramStages(pipeline, gl::FRAGMENT_SHADER_BIT, fragment);
    }
}

#[test]
fn separable_stages_compile_before_their_first_draw() {
    run_in_subprocess(&[SHADER_OBJECTS, LIBRARIES], || {
        run_on_new_device(|| {
            let red = create_vertex_stage("1, 0, 0");
            let green = create_vertex_stage("0, 1, 0");
            let plain = create_fragment_stage("rgba");
            let pipeline = generate_name(gl::GenProgramPipelines);
            use_stages(pipeline, red, plain);
            assert_eq!(count_draw_compiles(RED), 0, "the stages of a new pipeline");
            use_stages(pipeline, green, plain);
            assert_eq!(
                count_draw_compiles(GREEN),
                0,
                "stages that were linked in a row"
            );
            let swapped = create_fragment_stage("rbga");
            use_stages(pipeline, green, swapped);
            assert_eq!(count_draw_compiles(BLUE), 0, "a new fragment stage");
        })
    });
}

#[test]
fn single_stages_compile_with_fixed_function_before_their_first_draw() {
    run_in_subprocess(&[SHADER_OBJECTS], || {
        run_on_new_device(|| {
            let shaders = [
                (
                    gl::VERTEX_SHADER,
                    "gl_Position = gl_Vertex; gl_FrontColor = vec4(0, 1, 0, 1);",
                ),
                (
                    gl::FRAGMENT_SHADER,
                    "gl_FragColor = gl_Color * vec4(0, 1, 0, 1);",
                ),
            ];
            for (stage, body) in shaders {
                let source = format!("void main() {{ {body} }}");
                link_shaders(&[create_glsl_shader(stage, source.as_bytes())]).unwrap();
                assert_eq!(count_draw_compiles(GREEN), 0, "{body}");
            }
        })
    });
}

#[test]
fn assembly_programs_compile_before_their_first_draw() {
    const VERTEX: &str =
        "!!ARBvp1.0\nMOV result.position, vertex.position; MOV result.color, {0, 1, 0, 1}; END";
    run_in_subprocess(&[SHADER_OBJECTS], || {
        run_on_new_device(|| {
            load_assembly(b"!!ARBfp1.0\nMUL result.color, fragment.color, {1, 0, 0, 1}; END")
                .unwrap();
            assert_eq!(count_draw_compiles(RED), 0, "beside fixed function");
            // SAFETY: the text is passed with its length.
            unsafe {
                gl::Enable(gl::VERTEX_PROGRAM_ARB);
                gl::ProgramStringARB(
                    gl::VERTEX_PROGRAM_ARB,
                    gl::PROGRAM_FORMAT_ASCII_ARB,
                    VERTEX.len() as i32,
                    VERTEX.as_ptr().cast(),
                );
            }
            load_assembly(b"!!ARBfp1.0\nMOV result.color, fragment.color.xzyw; END").unwrap();
            assert_eq!(count_draw_compiles(BLUE), 0, "with a vertex program");
        })
    });
}

/// Returns the compile counts of draws that no link can predict, by their descriptions.
fn draw_unpredictable_scene() -> Vec<(&'static str, u64)> {
    let mut compile_counts = Vec::new();
    create_program(
        "void main() { gl_Position = gl_Vertex; gl_FrontColor = vec4(0, 1, 0, 1); }",
        "void main() { gl_FragColor = gl_Color; }",
    );
    // SAFETY: the commands take no pointer.
    unsafe {
        gl::ShadeModel(gl::FLAT);
        compile_counts.push(("a variant", count_draw_compiles(GREEN)));
        gl::UseProgram(0);
        gl::Color4f(1.0, 0.0, 0.0, 1.0);
        compile_counts.push(("fixed function", count_draw_compiles(RED)));
        gl::ShadeModel(gl::SMOOTH);
        gl::ColorMask(gl::TRUE, gl::FALSE, gl::TRUE, gl::FALSE);
        gl::ClearColor(0.0, 1.0, 1.0, 0.0);
        let clear_count = measure_counter(Counter::Compiles, || gl::Clear(gl::COLOR_BUFFER_BIT));
        compile_counts.push(("a masked clear", clear_count));
        expect_color(BLUE);
        gl::ColorMask(gl::TRUE, gl::TRUE, gl::TRUE, gl::TRUE);
    }
    let red = create_vertex_stage("1, 0, 0");
    let green = create_vertex_stage("0, 1, 0");
    let plain = create_fragment_stage("rgba");
    let pipeline = generate_name(gl::GenProgramPipelines);
    use_stages(pipeline, green, plain);
    count_draw_compiles(GREEN);
    use_stages(pipeline, red, plain);
    compile_counts.push(("a combination", count_draw_compiles(RED)));
    compile_counts
}

#[track_caller]
fn expect_scene_compiles(is_expected: bool) {
    for (name, count) in run_on_new_device(draw_unpredictable_scene) {
        assert_eq!(count > 0, is_expected, "{name} caused {count} compiles");
    }
}

#[test]
fn code_of_an_earlier_run_compiles_before_its_first_draw() {
    run_in_subprocess(&[SHADER_OBJECTS, LIBRARIES, PIPELINES], || {
        expect_scene_compiles(true);
        expect_scene_compiles(false);
    });
}

#[test]
fn corrupt_and_exchanged_records_are_ignored() {
    run_in_subprocess(&[SHADER_OBJECTS], || {
        expect_scene_compiles(true);
        let list_paths = |directory| {
            fs::read_dir(directory)
                .unwrap()
                .map(|entry| entry.unwrap().path())
        };
        let subdirectories = list_paths(get_scratch_directory().join("vitriol/shaders"));
        let mut previous_bytes = Vec::new();
        for (index, path) in subdirectories.flat_map(list_paths).enumerate() {
            let original = fs::read(&path).unwrap();
            let mut bytes = std::mem::replace(&mut previous_bytes, original.clone());
            if index % 2 == 0 {
                bytes = original;
                bytes[0] ^= 1;
            }
            fs::write(path, bytes).unwrap();
        }
        expect_scene_compiles(true);
        expect_scene_compiles(false);
    });
}

#[test]
fn pipeline_draws_follow_relinks_and_stage_changes() {
    let _gl = create_test_context(Api::Core(4, 1));
    let draw = |expected| {
        draw_square();
        expect_color(expected);
    };
    let red = create_vertex_stage("1, 0, 0");
    let green = create_vertex_stage("0, 1, 0");
    let fragment = create_fragment_stage("rgba");
    let pipelines = [red, green].map(|vertex| {
        let pipeline = generate_name(gl::GenProgramPipelines);
        use_stages(pipeline, vertex, fragment);
        pipeline
    });
    // SAFETY: the commands take no pointer.
    unsafe {
        for (pipeline, expected) in pipelines.into_iter().zip([RED, GREEN]).cycle().take(4) {
            gl::BindProgramPipeline(pipeline);
            draw(expected);
        }
        use_stages(pipelines[0], green, fragment);
        draw(GREEN);
        let source =
            b"#version 410\nin vec4 tint; out vec4 color; void main() { color = tint.rbga; }";
        gl::AttachShader(fragment, create_glsl_shader(gl::FRAGMENT_SHADER, source));
        gl::LinkProgram(fragment);
        for pipeline in pipelines {
            gl::BindProgramPipeline(pipeline);
            draw(BLUE);
        }
        gl::ProgramParameteri(fragment, gl::PROGRAM_SEPARABLE, 0);
        gl::LinkProgram(fragment);
        draw_square();
    }
    expect_error(gl::INVALID_OPERATION);
}
