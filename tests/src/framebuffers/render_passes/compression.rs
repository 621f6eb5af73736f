//! RADV compresses render targets. It runs on a no-op kernel driver, and prints the layout of each image.

use super::*;

#[test]
fn radv_gives_color_buffers_dcc_and_depth_buffers_htile() {
    let _guard = lock_serial_test();
    let program = compile_c("render_targets", &["EGL", "GLESv2", "X11"]);
    let server = Server::start_x11(&[]);
    for gpu in ["polaris10", "vangogh", "navi21", "navi31"] {
        let output = server
            .create_command(&["run", "env", "LD_PRELOAD=libamdgpu_noop_drm_shim.so"])
            .arg(&program)
            .envs([
                ("VITRIOL_DEVICE", "RADV"),
                ("VITRIOL_PRESENT", "copy"),
                (
                    "VK_ICD_FILENAMES",
                    "/usr/share/vulkan/icd.d/radeon_icd.json",
                ),
                ("VK_INSTANCE_LAYERS", ""),
                ("AMDGPU_GPU_ID", gpu),
                ("RADV_DEBUG", "img"),
            ])
            .output()
            .unwrap();
        let log = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success(), "{gpu}: {log}");
        let sections = Vec::from_iter(log.split("creating ").skip(1));
        assert_eq!(sections.len(), 5, "{gpu}: {log}");
        for section in sections {
            let has_metadata = |name| section.contains(&format!("{name}: offset="));
            let is_promoted = section.starts_with("promoted");
            let expects_dcc = !is_promoted && !section.starts_with("depth");
            let expects_htile = !is_promoted && !section.starts_with("color");
            assert_eq!(
                [has_metadata("DCC"), has_metadata("HTile")],
                [expects_dcc, expects_htile],
                "{gpu}: {section}"
            );
        }
    }
}
