//! Entry points for the `vitriol` command. Requests and responses are JSON strings, and the caller releases a response
//! with `free`.

use std::ffi::{CString, c_char};
use std::sync::Arc;

use rspirv::binary::Disassemble;
use serde_json::{Value, json};
use vitriol_ir::Stage;
use vitriol_state::Api;
use vitriol_winsys::device::{self, Device, Gpu};

unsafe fn handle_request(request: *const c_char, handler: fn(&Value) -> Value) -> *mut c_char {
    crate::frontend::start_logging();
    // SAFETY: the request is a C string.
    let request =
        serde_json::from_slice(unsafe { crate::marshal::string(request) }).unwrap_or_default();
    let response = std::panic::catch_unwind(|| handler(&request))
        .unwrap_or_else(|_| json!({ "error": "internal error" }));
    // SAFETY: the argument is a C string.
    unsafe {
        libc::strdup(
            CString::new(response.to_string())
                .unwrap_or_default()
                .as_ptr(),
        )
    }
}

/// Returns the devices and their GL versions.
#[unsafe(no_mangle)]
unsafe extern "C" fn vitriolReport(request: *const c_char) -> *mut c_char {
    let report = |_: &Value| {
        let all = device::enumerate_devices().unwrap_or_default();
        // While one device is open, the others share its Vulkan instance.
        let gpus: Vec<_> = all.iter().map(Device::open).collect();
        let devices: Vec<_> = all
            .iter()
            .zip(&gpus)
            .map(|(device, gpu)| describe_device(device, gpu))
            .collect();
        json!({ "devices": devices, "error": device::get_selected_device().err() })
    };
    // SAFETY: the request is a C string.
    unsafe { handle_request(request, report) }
}

/// Returns the info log and the listings of a program, compiled with every extension and with default limits.
#[unsafe(no_mangle)]
unsafe extern "C" fn vitriolShader(request: *const c_char) -> *mut c_char {
    let report = |request: &Value| {
        let mut log = String::new();
        let listing = list_program(request, &mut log);
        json!({ "log": log, "listing": listing.as_ref().ok(), "error": listing.as_ref().err() })
    };
    // SAFETY: the request is a C string.
    unsafe { handle_request(request, report) }
}

/// Returns the text of the statistics in the contents of a file from `VITRIOL_STATS_DIRECTORY`.
#[unsafe(no_mangle)]
unsafe extern "C" fn vitriolStatistics(request: *const c_char) -> *mut c_char {
    let report = |request: &Value| {
        let bytes: Vec<u8> = serde_json::from_value(request["totals"].clone()).unwrap_or_default();
        let totals = bytemuck::try_pod_read_unaligned::<crate::stats::Totals>(&bytes);
        json!({ "text": totals.ok().map(|totals| totals.to_string()) })
    };
    // SAFETY: the request is a C string.
    unsafe { handle_request(request, report) }
}

fn list_program(request: &Value, log: &mut String) -> Result<String, String> {
    let items = |key: &str| request[key].as_array().into_iter().flatten();
    let shader_options = vitriol_options::get_options().shader;
    let options = vitriol_glsl::Options {
        shader_options,
        ..vitriol_glsl::Options::with_all_features(vitriol_glsl::Api::Compatibility)
    };
    let compile = |file: &Value| {
        let stage = *Stage::ALL.get(file["stage"].as_u64()? as usize)?;
        let name = file["name"].as_str()?;
        let compiled = vitriol_glsl::compile(file["source"].as_str()?.as_bytes(), stage, &options);
        log.extend(
            compiled
                .log
                .lines()
                .map(|line| format!("{name}:{}\n", line.strip_prefix("0:").unwrap_or(line))),
        );
        compiled.module
    };
    let modules: Vec<_> = items("files").map(compile).collect();
    let modules: Vec<_> = modules
        .iter()
        .map(Option::as_ref)
        .collect::<Option<_>>()
        .ok_or("compilation failed")?;
    let options = vitriol_link::Options {
        separable: true,
        ..Default::default()
    };
    let program = vitriol_link::link_with_shader_options(&modules, &options, shader_options)
        .map_err(|failure| failure.to_string().replacen("error", "linking failed", 1))?;

    let executable = &program.executable;
    let mut listing = String::new();
    let is_requested = |part: &str| items("show").any(|requested| requested == part);
    for (stage, code) in Stage::ALL
        .into_iter()
        .filter_map(|stage| Some((stage, executable.stage(stage)?)))
    {
        let words =
            vitriol_driver::stage_spirv(executable, stage).map_err(|error| error.to_string())?;
        if is_requested("ir") {
            listing += &format!("== {} IR\n{}\n", stage.name(), code.module);
        }
        if is_requested("spirv") {
            let module = rspirv::dr::load_words(words).map_err(|error| error.to_string())?;
            listing += &format!("== {} SPIR-V\n{}\n\n", stage.name(), module.disassemble());
        }
    }
    if is_requested("bindings") {
        listing += &format!(
            "== bindings\n{}",
            vitriol_driver::describe_bindings(executable)
        );
    }
    Ok(listing)
}

fn list_unavailable(gpu: &Gpu) -> Vec<Value> {
    let entries = Api::list_unavailable(gpu.get_screen().capabilities());
    entries
        .iter()
        .map(|entry| json!({ "name": entry.name, "needs": entry.needs }))
        .collect()
}

fn describe_device(device: &Device, gpu: &Result<Arc<Gpu>, String>) -> Value {
    let info = &device.info;
    let version = |api| Some(gpu.as_ref().ok()?.get_max_version(api)?.to_string());
    json!({
        "index": device.index,
        "name": info.name,
        "kind": format!("{:?}", info.kind).to_lowercase(),
        "driver": info.driver,
        "selected": device::get_selected_device().is_ok_and(|selected| selected.index == device.index),
        "error": gpu.as_ref().err(),
        "core": version(Api::Core),
        "compatibility": version(Api::Compatibility),
        "es": version(Api::Es),
        "missing": info.missing,
        "unavailable": gpu.as_deref().map(list_unavailable).unwrap_or_default(),
    })
}
