//! The parts of the command buffer's state that must be recorded again before the next draw.

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Dirty: u32 {
        /// A render pass must begin, after the open one ends.
        const PASS = 1;
        /// The open render pass continues only if it has the framebuffer's attachments.
        const ATTACHMENTS = 1 << 1;
        /// The pass must declare all bound resources again.
        const RESOURCES = 1 << 2;
        const ASSEMBLY = 1 << 3;
        const VIEWPORTS = 1 << 4;
        const BLEND = 1 << 5;
        const DEPTH_STENCIL = 1 << 6;
        const RASTERIZER = 1 << 7;
        const MULTISAMPLE = 1 << 8;
        const VERTEX_LAYOUT = 1 << 9;
        const PUSH_CONSTANTS = 1 << 10;
        const TABLES = 1 << 11;
        /// State that variant keys depend on has changed.
        const KEY = 1 << 12;
        /// The shader objects or the pipeline may have changed.
        const SHADERS = 1 << 13;
        const QUERIES = 1 << 14;
        const FEEDBACK = 1 << 15;
        const PROGRAM = 1 << 16;

        const FRAMEBUFFER = Self::ATTACHMENTS.bits() | Self::VIEWPORTS.bits() | Self::BLEND.bits()
            | Self::RASTERIZER.bits() | Self::MULTISAMPLE.bits() | Self::PUSH_CONSTANTS.bits() | Self::KEY.bits()
            | Self::SHADERS.bits();
    }
}
