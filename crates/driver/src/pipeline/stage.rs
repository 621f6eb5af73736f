//! Compiles one stage of a variant to a shader object or a shader module.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use ash::vk;
use vitriol_ir::{Memory, Storage};
use vitriol_link::{Executable, ResourceKind};
use vitriol_pipe::{Result, Stage};

use super::{Layout, PUSH_RANGE, PipelineDevice, Program, build_binding_table, cached};
use crate::device::{ShaderPath, workers};
use crate::resource::descriptor_heap::{HEAP_SET, get_heap_binding};
use crate::shader::{self, Binding, VariantKey};
use crate::util::once::TryOnceLock;
use crate::util::{convert, unsupported};

/// A stage that is compiled by a worker thread, or by the first thread that needs it.
pub struct LazyStage {
    device: &'static PipelineDevice,
    executable: Arc<Executable>,
    layout: &'static Layout,
    pub stage: Stage,
    key: VariantKey,
    compiled: TryOnceLock<CompiledStage>,
}

impl LazyStage {
    pub fn new(program: &Program, stage: Stage, key: VariantKey) -> Arc<Self> {
        Arc::new(Self {
            device: program.device,
            executable: program.executable.clone(),
            layout: program.layout,
            stage,
            key,
            compiled: TryOnceLock::default(),
        })
    }

    pub fn start_compile(self: &Arc<Self>) {
        let weak = Arc::downgrade(self);
        workers::spawn_job(move || drop(weak.upgrade().map(|lazy| lazy.compile_and_store())));
    }

    /// The part of a worker thread. A draw that waits for the compile does not wait for the disk cache.
    pub fn compile_and_store(&self) -> Result<()> {
        let compiled = self.wait_for_compile()?;
        if compiled.needs_store.swap(false, Ordering::Relaxed) {
            // SAFETY: `compiled` owns the object.
            unsafe { cached::store_shader_object(self.device, &compiled.digest, compiled.object) };
        }
        Ok(())
    }

    /// Returns true once a compile has finished, successfully or not.
    pub fn is_completed(&self) -> bool {
        self.compiled.was_attempted()
    }

    pub fn is_compiled(&self) -> bool {
        self.compiled.get().is_some()
    }

    pub fn wait_for_compile(&self) -> Result<&CompiledStage> {
        self.compiled.get_or_try_init(|| CompiledStage::new(self))
    }

    pub fn generate_code(&self) -> Result<Vec<u32>> {
        generate_spirv(
            &self.executable,
            &self.layout.table,
            self.stage,
            &self.key,
            Some(&shader::ShaderLimits::for_device(self.device)),
            log::log_enabled!(log::Level::Debug),
        )
    }

    /// Describes the shader object with the SPIR-V `words` and the set layouts `sets`.
    pub fn describe_object<'a>(
        &self,
        words: &'a [u32],
        sets: &'a [vk::DescriptorSetLayout],
    ) -> vk::ShaderCreateInfoEXT<'a> {
        let has_stage = |stage| self.executable.stage(stage).is_some();
        let next = match self.stage {
            Stage::Vertex if has_stage(Stage::TessEvaluation) => Some(Stage::TessControl),
            Stage::TessControl => Some(Stage::TessEvaluation),
            _ => [Stage::Geometry, Stage::Fragment]
                .into_iter()
                .find(|&next| next > self.stage && has_stage(next)),
        };
        vk::ShaderCreateInfoEXT::default()
            .stage(convert::stage(self.stage))
            .next_stage(next.map(convert::stage).unwrap_or_default())
            .code_type(vk::ShaderCodeTypeEXT::SPIRV)
            .code(bytemuck::cast_slice(words))
            .name(c"main")
            .set_layouts(sets)
            .push_constant_ranges(&[PUSH_RANGE])
    }
}

pub struct CompiledStage {
    device: &'static PipelineDevice,
    pub stage: Stage,
    /// Identifies the code and the layout in the disk cache.
    pub digest: vitriol_cache::Key,
    /// Exactly one of `object` and `module` is null.
    pub object: vk::ShaderEXT,
    pub module: vk::ShaderModule,
    /// The disk cache lacks the binary of `object`.
    needs_store: AtomicBool,
}

/// Returns the SPIR-V of one stage of a program, for the default GL state.
pub fn stage_spirv(executable: &Executable, stage: Stage) -> Result<Vec<u32>> {
    generate_spirv(
        executable,
        &build_binding_table(executable, None),
        stage,
        &VariantKey::default(),
        None,
        true,
    )
}

/// Returns the SPIR-V of one stage for the variant key that is derived from `choice`, so that a
/// fuzzer can reach every pass.
pub fn variant_spirv(executable: &Executable, stage: Stage, choice: [u8; 8]) -> Result<Vec<u32>> {
    let key = VariantKey::from_fuzz_input(executable, choice).for_stage(stage, executable);
    generate_spirv(
        executable,
        &build_binding_table(executable, None),
        stage,
        &key,
        None,
        false,
    )
}

fn generate_spirv(
    executable: &Executable,
    table: &[Binding],
    stage: Stage,
    key: &VariantKey,
    limits: Option<&shader::ShaderLimits>,
    debug_names: bool,
) -> Result<Vec<u32>> {
    let mut lowered = shader::lower_stage(executable, stage, key)
        .ok_or_else(|| unsupported(format!("the program has no {} stage", stage.name())))?;
    limits
        .into_iter()
        .for_each(|limits| shader::lower_to_limits(&mut lowered.module, limits));
    match_tables_kind(&mut lowered, table);
    let resources = executable
        .stage(stage)
        .iter()
        .flat_map(|code| &code.resources)
        .map(|resource| {
            (
                resource.global,
                Binding {
                    stage,
                    kind: resource.kind,
                    slot: resource.slot,
                    count: resource.count,
                },
            )
        })
        .collect::<Vec<_>>();
    let bindings: Vec<_> = resources
        .into_iter()
        .chain(lowered.resources)
        .filter_map(|(global, expected)| {
            let binding = table.iter().position(|entry| *entry == expected)? as u32;
            Some(vitriol_spirv::Binding {
                global,
                set: 0,
                binding,
            })
        })
        .chain(
            executable
                .stage(stage)
                .iter()
                .flat_map(|code| &code.heaps)
                .map(|heap| vitriol_spirv::Binding {
                    global: heap.global,
                    set: HEAP_SET,
                    binding: get_heap_binding(heap.kind),
                }),
        )
        .collect();
    log::trace!("{} stage for {key:?}:\n{}", stage.name(), lowered.module);
    vitriol_spirv::write_module(
        &lowered.module,
        &vitriol_spirv::Options {
            bindings: &bindings,
            debug_names,
            assumes_zero_base_instance: limits
                .is_some_and(|limits| !limits.supports_draw_parameters),
        },
    )
    .map_err(|error| {
        unsupported(format!(
            "cannot write SPIR-V for a {} shader: {error}",
            stage.name()
        ))
    })
}

/// The passes declare the driver's tables as a uniform block. `table` may bind them as a storage buffer.
fn match_tables_kind(lowered: &mut shader::Lowered, table: &[Binding]) {
    let storage_binding = Binding::for_tables(ResourceKind::StorageBuffer);
    let declared = lowered
        .resources
        .iter_mut()
        .find(|(_, binding)| binding.is_tables());
    let Some((id, binding)) = declared.filter(|_| table.contains(&storage_binding)) else {
        return;
    };
    *binding = storage_binding;
    let global = &mut lowered.module.globals[*id];
    global.storage = Storage::Buffer;
    global.qualifiers.memory = Memory::READ_ONLY;
}

impl CompiledStage {
    fn new(source: &LazyStage) -> Result<Self> {
        let LazyStage {
            device,
            layout,
            stage,
            ref executable,
            ..
        } = *source;
        let words = source.generate_code()?;
        let present = executable.stages.each_ref().map(Option::is_some);
        let digest = cached::compute_key(
            device,
            (&words, stage, present, &layout.table, layout.pushed),
        );
        let mut compiled = Self {
            device,
            stage,
            digest,
            object: vk::ShaderEXT::null(),
            module: vk::ShaderModule::null(),
            needs_store: AtomicBool::new(false),
        };
        if layout.path == ShaderPath::Objects && stage != Stage::Compute {
            let sets = layout.list_set_layouts();
            let info = source.describe_object(&words, &sets);
            let created = cached::create_shader_object(device, &digest, info)?;
            compiled.object = created.object;
            compiled.needs_store = AtomicBool::new(!created.is_cached);
        } else {
            let info = vk::ShaderModuleCreateInfo::default().code(&words);
            // SAFETY: the code is valid SPIR-V.
            compiled.module =
                device.check(unsafe { device.raw.create_shader_module(&info, None) })?;
        }
        Ok(compiled)
    }

    pub fn create_info(&self) -> vk::PipelineShaderStageCreateInfo<'static> {
        vk::PipelineShaderStageCreateInfo::default()
            .stage(convert::stage(self.stage))
            .module(self.module)
            .name(c"main")
    }
}

impl Drop for CompiledStage {
    fn drop(&mut self) {
        // SAFETY: each batch that used the stage held its program until it had finished.
        unsafe {
            if self.object != vk::ShaderEXT::null() {
                self.device.dynamic.destroy_shader(self.object, None);
            }
            self.device.raw.destroy_shader_module(self.module, None);
        }
    }
}
