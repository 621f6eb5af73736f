<!-- Declarations that are missing from the packaged gl.xml, in its own schema. -->
<enums namespace="GL">
    <enum value="0x8837" name="GL_COMPRESSED_LUMINANCE_ALPHA_3DC_ATI"/>
    <enum value="0x9532" name="GL_SUBGROUP_SIZE_KHR"/>
    <enum value="0x9533" name="GL_SUBGROUP_SUPPORTED_STAGES_KHR"/>
    <enum value="0x9534" name="GL_SUBGROUP_SUPPORTED_FEATURES_KHR"/>
    <enum value="0x9535" name="GL_SUBGROUP_QUAD_ALL_STAGES_KHR"/>
    <enum value="0x00000001" name="GL_SUBGROUP_FEATURE_BASIC_BIT_KHR"/>
    <enum value="0x00000002" name="GL_SUBGROUP_FEATURE_VOTE_BIT_KHR"/>
    <enum value="0x00000004" name="GL_SUBGROUP_FEATURE_ARITHMETIC_BIT_KHR"/>
    <enum value="0x00000008" name="GL_SUBGROUP_FEATURE_BALLOT_BIT_KHR"/>
    <enum value="0x00000010" name="GL_SUBGROUP_FEATURE_SHUFFLE_BIT_KHR"/>
    <enum value="0x00000020" name="GL_SUBGROUP_FEATURE_SHUFFLE_RELATIVE_BIT_KHR"/>
    <enum value="0x00000040" name="GL_SUBGROUP_FEATURE_CLUSTERED_BIT_KHR"/>
    <enum value="0x00000080" name="GL_SUBGROUP_FEATURE_QUAD_BIT_KHR"/>
    <enum value="0x9595" name="GL_TIMELINE_SEMAPHORE_VALUE_NV"/>
    <enum value="0x95B3" name="GL_SEMAPHORE_TYPE_NV"/>
    <enum value="0x95B4" name="GL_SEMAPHORE_TYPE_BINARY_NV"/>
    <enum value="0x95B5" name="GL_SEMAPHORE_TYPE_TIMELINE_NV"/>
    <enum value="0x95B6" name="GL_MAX_TIMELINE_SEMAPHORE_VALUE_DIFFERENCE_NV"/>
</enums>
<commands namespace="GL">
    <command>
        <proto>void <name>glGetCountersVITRIOL</name></proto>
        <param><ptype>GLsizei</ptype> <name>count</name></param>
        <param><ptype>GLuint64</ptype> *<name>values</name></param>
    </command>
    <command>
        <proto>void <name>glGetInteger64vEXT</name></proto>
        <param><ptype>GLenum</ptype> <name>pname</name></param>
        <param><ptype>GLint64</ptype> *<name>data</name></param>
        <alias name="glGetInteger64v"/>
    </command>
    <command>
        <proto>void <name>glNamedFramebufferTextureMultiviewOVR</name></proto>
        <param><ptype>GLuint</ptype> <name>framebuffer</name></param>
        <param><ptype>GLenum</ptype> <name>attachment</name></param>
        <param><ptype>GLuint</ptype> <name>texture</name></param>
        <param><ptype>GLint</ptype> <name>level</name></param>
        <param><ptype>GLint</ptype> <name>baseViewIndex</name></param>
        <param><ptype>GLsizei</ptype> <name>numViews</name></param>
    </command>
    <command>
        <proto>void <name>glFramebufferParameteriMESA</name></proto>
        <param><ptype>GLenum</ptype> <name>target</name></param>
        <param><ptype>GLenum</ptype> <name>pname</name></param>
        <param><ptype>GLint</ptype> <name>param</name></param>
        <alias name="glFramebufferParameteri"/>
    </command>
    <command>
        <proto>void <name>glGetFramebufferParameterivMESA</name></proto>
        <param><ptype>GLenum</ptype> <name>target</name></param>
        <param><ptype>GLenum</ptype> <name>pname</name></param>
        <param><ptype>GLint</ptype> *<name>params</name></param>
        <alias name="glGetFramebufferParameteriv"/>
    </command>
    <command>
        <proto>void <name>glCreateSemaphoresNV</name></proto>
        <param><ptype>GLsizei</ptype> <name>n</name></param>
        <param><ptype>GLuint</ptype> *<name>semaphores</name></param>
    </command>
    <command>
        <proto>void <name>glSemaphoreParameterivNV</name></proto>
        <param><ptype>GLuint</ptype> <name>semaphore</name></param>
        <param><ptype>GLenum</ptype> <name>pname</name></param>
        <param>const <ptype>GLint</ptype> *<name>params</name></param>
    </command>
    <command>
        <proto>void <name>glGetSemaphoreParameterivNV</name></proto>
        <param><ptype>GLuint</ptype> <name>semaphore</name></param>
        <param><ptype>GLenum</ptype> <name>pname</name></param>
        <param><ptype>GLint</ptype> *<name>params</name></param>
    </command>
</commands>
<extensions>
    <extension name="GL_VITRIOL_counters" supported="gl|gles2">
        <require><command name="glGetCountersVITRIOL"/></require>
    </extension>
    <extension name="GL_MESA_framebuffer_flip_y" supported="gl|glcore|gles2">
        <require>
            <command name="glFramebufferParameteriMESA"/><command name="glGetFramebufferParameterivMESA"/>
        </require>
    </extension>
    <extension name="GL_NV_timeline_semaphore" supported="gl|glcore|gles2">
        <require>
            <command name="glCreateSemaphoresNV"/><command name="glSemaphoreParameterivNV"/>
            <command name="glGetSemaphoreParameterivNV"/>
        </require>
    </extension>
    <!-- Desktop drivers also expose this extension. -->
    <extension name="GL_OES_EGL_image" supported="gl">
        <require>
            <command name="glEGLImageTargetTexture2DOES"/>
            <command name="glEGLImageTargetRenderbufferStorageOES"/>
        </require>
    </extension>
    <extension name="GL_OVR_multiview" supported="gl">
        <require><command name="glNamedFramebufferTextureMultiviewOVR"/></require>
    </extension>
    <extension name="GL_NV_texture_barrier" supported="gles2">
        <require><command name="glTextureBarrierNV"/></require>
    </extension>
    <extension name="GL_EXT_disjoint_timer_query" supported="gles2">
        <require><command name="glGetInteger64vEXT"/></require>
    </extension>
    <extension name="GL_EXT_gpu_shader4" supported="gl">
        <require>
            <command name="glGetVertexAttribIivEXT"/><command name="glGetVertexAttribIuivEXT"/>
            <command name="glVertexAttribIPointerEXT"/><command name="glVertexAttribI1iEXT"/>
            <command name="glVertexAttribI1ivEXT"/><command name="glVertexAttribI1uiEXT"/>
            <command name="glVertexAttribI1uivEXT"/><command name="glVertexAttribI2iEXT"/>
            <command name="glVertexAttribI2ivEXT"/><command name="glVertexAttribI2uiEXT"/>
            <command name="glVertexAttribI2uivEXT"/><command name="glVertexAttribI3iEXT"/>
            <command name="glVertexAttribI3ivEXT"/><command name="glVertexAttribI3uiEXT"/>
            <command name="glVertexAttribI3uivEXT"/><command name="glVertexAttribI4iEXT"/>
            <command name="glVertexAttribI4ivEXT"/><command name="glVertexAttribI4uiEXT"/>
            <command name="glVertexAttribI4uivEXT"/><command name="glVertexAttribI4bvEXT"/>
            <command name="glVertexAttribI4svEXT"/><command name="glVertexAttribI4ubvEXT"/>
            <command name="glVertexAttribI4usvEXT"/>
        </require>
    </extension>
</extensions>
