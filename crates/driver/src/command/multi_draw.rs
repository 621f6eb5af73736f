//! Records consecutive draws with `VK_EXT_multi_draw`.

use ash::vk;
use smallvec::SmallVec;

use super::CommandExecutor;
use super::stream::DrawCommand;

/// The draws in one command. Every device allows at least 1024.
const MAX_DRAW_COUNT: usize = 256;

#[derive(PartialEq)]
struct Instances {
    count: u32,
    first: u32,
}

impl CommandExecutor<'_> {
    fn get_instances(&self, draw: &DrawCommand) -> Instances {
        Instances {
            count: draw[1],
            first: draw[3 + usize::from(self.indexed)],
        }
    }

    /// Records `draws`, which must not be empty. Returns false and records nothing if they differ in their instances,
    /// which a multi-draw cannot express.
    #[inline(never)]
    pub(super) fn try_record_multi_draw(&self, draws: &[DrawCommand]) -> bool {
        let instances = self.get_instances(&draws[0]);
        if draws
            .iter()
            .any(|draw| self.get_instances(draw) != instances)
        {
            return false;
        }
        for chunk in draws.chunks(MAX_DRAW_COUNT) {
            if self.indexed {
                self.record_indexed_multi_draw(chunk, &instances);
            } else {
                self.record_multi_draw(chunk, &instances);
            }
        }
        true
    }

    fn record_multi_draw(&self, draws: &[DrawCommand], instances: &Instances) {
        let infos: SmallVec<[_; MAX_DRAW_COUNT]> = draws
            .iter()
            .map(
                |&[vertex_count, _, first_vertex, ..]| vk::MultiDrawInfoEXT {
                    first_vertex,
                    vertex_count,
                },
            )
            .collect();
        // SAFETY: the earlier commands set all the state that a draw needs, and the count and stride describe `infos`.
        unsafe {
            (self.device.multi_draw.fp().cmd_draw_multi_ext)(
                self.commands,
                infos.len() as u32,
                infos.as_ptr(),
                instances.count,
                instances.first,
                size_of::<vk::MultiDrawInfoEXT>() as u32,
            )
        };
    }

    fn record_indexed_multi_draw(&self, draws: &[DrawCommand], instances: &Instances) {
        let infos: SmallVec<[_; MAX_DRAW_COUNT]> = draws
            .iter()
            .map(
                |&[index_count, _, first_index, base_vertex, _]| vk::MultiDrawIndexedInfoEXT {
                    first_index,
                    index_count,
                    vertex_offset: base_vertex as i32,
                },
            )
            .collect();
        // SAFETY: as for `record_multi_draw`. The null pointer selects the vertex offset of each draw.
        unsafe {
            (self.device.multi_draw.fp().cmd_draw_multi_indexed_ext)(
                self.commands,
                infos.len() as u32,
                infos.as_ptr(),
                instances.count,
                instances.first,
                size_of::<vk::MultiDrawIndexedInfoEXT>() as u32,
                std::ptr::null(),
            )
        };
    }
}
