//! Seeded sequences of valid GL commands must leave the same textures, buffers and query results as on llvmpipe.
//!
//! Every operation has one exact result: vertices avoid pixel centers, shaders hash integers, and textures are not
//! filtered. `DIFFERENTIAL_FIRST_SEED` and `DIFFERENTIAL_SEED_COUNT` select the seeds. `DIFFERENTIAL_SNAPSHOTS=1`
//! compares all objects after each operation, which names the first one that differs.

mod buffers;
mod draws;
mod fixed_function;
mod framebuffers;
mod programs;
mod queries;
mod sequence;
mod textures;

use std::process::Command;

use crate::harness::*;
use sequence::Sequence;

const DRIVER_VARIABLE: &str = "VITRIOL_TEST_DIFFERENTIAL_DRIVER";
const OPERATIONS_PER_SEED: usize = 120;

type Operation = fn(&mut Sequence);

macro_rules! operations {
    ($($weight:literal: $operation:path,)*) => {
        /// Each operation, with its relative frequency and its name.
        const OPERATIONS: &[(u32, &str, Operation)] = &[$(($weight, stringify!($operation), $operation)),*];
    };
}

operations! {
    20: draws::draw_once,
    6: draws::draw_series,
    3: draws::draw_with_count_buffer,
    6: draws::draw_immediate,
    5: draws::change_attribute,
    2: draws::toggle_primitive_restart,
    6: programs::switch_program,
    5: programs::change_uniform,
    4: programs::change_block,
    3: programs::dispatch_compute,
    9: buffers::write_buffer,
    2: buffers::write_draw_inputs,
    1: buffers::read_buffer,
    1: buffers::recreate_buffer,
    4: textures::change_texture_binding,
    7: textures::write_texture,
    1: textures::recreate_texture,
    3: framebuffers::switch_framebuffer,
    5: framebuffers::change_raster_state,
    2: framebuffers::clear_framebuffer,
    2: framebuffers::blit_framebuffer,
    1: framebuffers::resolve_samples,
    2: framebuffers::read_framebuffer,
    5: fixed_function::draw_rectangles,
    3: fixed_function::use_display_list,
    3: fixed_function::draw_pixels,
    3: queries::toggle_occlusion_query,
    2: queries::toggle_conditional_render,
    2: queries::toggle_transform_feedback,
    1: sequence::switch_context,
}

fn print_digests(is_reference: bool) {
    let api = Api::Compatibility(4, 5);
    let first_context = Context::new(api, 1, None).unwrap();
    let second_context = Context::new(api, 1, Some(&first_context)).unwrap();
    let renderer = get_string(gl::RENDERER);
    assert!(
        renderer.starts_with(if is_reference { "llvmpipe" } else { "Vitriol" }),
        "the renderer is {renderer}"
    );
    let contexts = [first_context, second_context];
    let programs = programs::Programs::new();
    let takes_snapshots = get_env_integer("DIFFERENTIAL_SNAPSHOTS", 0) != 0;
    let weighted_operations: Vec<_> = OPERATIONS
        .iter()
        .flat_map(|operation| vec![operation; operation.0 as usize])
        .collect();
    let first_seed = get_env_integer("DIFFERENTIAL_FIRST_SEED", 0);
    for seed in first_seed..first_seed + get_seed_count() {
        let mut sequence = Sequence::new(seed, is_reference, &contexts, &programs);
        for index in 0..OPERATIONS_PER_SEED {
            let &(_, name, operation) = sequence.random.pick(&weighted_operations);
            sequence.label = format!("seed {seed}, operation {index}, {name}");
            operation(&mut sequence);
            if is_reference {
                // SAFETY: the command takes no arguments. Without it, llvmpipe misses some hazards of its own.
                unsafe { gl::Finish() };
            }
            if takes_snapshots {
                sequence.print_snapshot();
            }
        }
        sequence.label = format!("seed {seed}, end");
        sequence.finish();
    }
}

fn get_seed_count() -> u64 {
    get_env_integer(
        "DIFFERENTIAL_SEED_COUNT",
        select_test_length(20, 2000) as u64,
    )
}

/// Runs the test in a new process, on `driver`, and returns the digests that it prints.
fn collect_digests(driver: &str, settings: Settings) -> Vec<String> {
    let mut command = Command::new("timeout");
    command
        .arg(select_test_length(600, 7200).to_string())
        .arg(std::env::current_exe().unwrap());
    let (_, module) = module_path!().split_once("::").unwrap();
    command.args([
        "--exact",
        "--nocapture",
        &format!("{module}::random_command_sequences_match_llvmpipe"),
    ]);
    // Unoptimized shaders compile several times as fast.
    command
        .env(DRIVER_VARIABLE, driver)
        .env("GALLIVM_PERF", "nopt")
        .envs(settings.iter().copied());
    let text = run_checked(&mut command);
    text.lines()
        .filter_map(|line| Some(line.split_once("digest: ")?.1.to_owned()))
        .collect()
}

#[test]
fn random_command_sequences_match_llvmpipe() {
    let driver = std::env::var(DRIVER_VARIABLE).unwrap_or_default();
    if driver == "llvmpipe" {
        return print_digests(true);
    }
    let _turn = lock_serial_test();
    if driver == "vitriol" {
        return print_digests(false);
    }
    let mesa = &[
        (
            "__EGL_VENDOR_LIBRARY_FILENAMES",
            "/usr/share/glvnd/egl_vendor.d/50_mesa.json",
        ),
        ("GALLIUM_DRIVER", "llvmpipe"),
        ("LIBGL_ALWAYS_SOFTWARE", "1"),
    ];
    let (expected, actual) = std::thread::scope(|scope| {
        let reference = scope.spawn(|| collect_digests("llvmpipe", mesa));
        let actual = collect_digests("vitriol", &[]);
        (reference.join().unwrap(), actual)
    });
    assert!(
        expected.len() as u64 > get_seed_count(),
        "llvmpipe printed {} digests",
        expected.len()
    );
    assert_eq!(actual.len(), expected.len());
    let mut differences: Vec<_> = actual
        .iter()
        .zip(&expected)
        .filter(|(actual, expected)| actual != expected)
        .collect();
    // Only the first difference of a seed is of interest.
    differences.dedup_by_key(|(actual, _)| actual.split(',').next());
    assert!(
        differences.is_empty(),
        "{} seeds differ (Vitriol, llvmpipe): {differences:#?}",
        differences.len()
    );
    println!(
        "measured: {} seeds agree in {} digests",
        get_seed_count(),
        actual.len()
    );
}
