/* Shares an image and a buffer between Vulkan and GL. Synchronizes with external semaphores if the device supports
 * them, and otherwise by waiting for idle. */

#define GL_GLEXT_PROTOTYPES
#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <GL/glcorearb.h>
#undef GL_GLEXT_PROTOTYPES
#include <GL/glext.h>
#include <vulkan/vulkan.h>

#include "check.h"
#include "image.h"

#define VULKAN(call) CHECK((call) == VK_SUCCESS)
#define EXTENSION(name) ((PFN_##name)vkGetDeviceProcAddr(device, #name))

enum { IMAGE_SIZE = 64, IMAGE_BYTES = IMAGE_SIZE * IMAGE_SIZE * 4 };

static const VkImageSubresourceRange FULL_RANGE = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 1};
static const VkExternalMemoryHandleTypeFlags OPAQUE = VK_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD_BIT;

static int has_semaphores;
static VkPhysicalDevice physical_device;
static VkDevice device;
static VkCommandBuffer command_buffer;

static void open_same_device(void) {
    GLubyte uuid[GL_UUID_SIZE_EXT], driver[GL_UUID_SIZE_EXT];
    FUNCTION(PFNGLGETUNSIGNEDBYTEI_VEXTPROC, glGetUnsignedBytei_vEXT)(GL_DEVICE_UUID_EXT, 0, uuid);
    FUNCTION(PFNGLGETUNSIGNEDBYTEVEXTPROC, glGetUnsignedBytevEXT)(GL_DRIVER_UUID_EXT, driver);
    VkApplicationInfo application = {VK_STRUCTURE_TYPE_APPLICATION_INFO, .apiVersion = VK_API_VERSION_1_1};
    VkInstance instance;
    VULKAN(vkCreateInstance(&(VkInstanceCreateInfo){VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO, .pApplicationInfo = &application}, NULL, &instance));
    VkPhysicalDevice physical_devices[16];
    uint32_t count = 16;
    VULKAN(vkEnumeratePhysicalDevices(instance, &count, physical_devices));
    while (count--) {
        VkPhysicalDeviceIDProperties ids = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_ID_PROPERTIES};
        vkGetPhysicalDeviceProperties2(physical_devices[count], &(VkPhysicalDeviceProperties2){VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, .pNext = &ids});
        if (!memcmp(ids.deviceUUID, uuid, sizeof uuid) && !memcmp(ids.driverUUID, driver, sizeof driver)) physical_device = physical_devices[count];
    }
    CHECK(physical_device);

    VkDeviceQueueCreateInfo queue = {VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, .queueCount = 1, .pQueuePriorities = &(float){1}};
    VkDeviceCreateInfo info = {VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO, .queueCreateInfoCount = 1, .pQueueCreateInfos = &queue,
                               .enabledExtensionCount = 1 + has_semaphores,
                               .ppEnabledExtensionNames = (const char *[]){"VK_KHR_external_memory_fd", "VK_KHR_external_semaphore_fd"}};
    VULKAN(vkCreateDevice(physical_device, &info, NULL, &device));
}

/* Allocates exportable memory for an image or a buffer, and returns the GL memory object that imports it. */
static GLuint share_memory(VkMemoryRequirements requirements, VkImage dedicated, VkDeviceMemory *memory) {
    VkPhysicalDeviceMemoryProperties types;
    vkGetPhysicalDeviceMemoryProperties(physical_device, &types);
    uint32_t type = 0;
    while (!(requirements.memoryTypeBits >> type & 1 && types.memoryTypes[type].propertyFlags & VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT)) type++;
    VkMemoryDedicatedAllocateInfo dedicated_info = {VK_STRUCTURE_TYPE_MEMORY_DEDICATED_ALLOCATE_INFO, .image = dedicated};
    VkExportMemoryAllocateInfo exported = {VK_STRUCTURE_TYPE_EXPORT_MEMORY_ALLOCATE_INFO, &dedicated_info, OPAQUE};
    VULKAN(vkAllocateMemory(device, &(VkMemoryAllocateInfo){VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, &exported, requirements.size, type}, NULL, memory));
    int fd;
    VULKAN(EXTENSION(vkGetMemoryFdKHR)(device, &(VkMemoryGetFdInfoKHR){VK_STRUCTURE_TYPE_MEMORY_GET_FD_INFO_KHR, NULL, *memory, OPAQUE}, &fd));

    GLuint object;
    FUNCTION(PFNGLCREATEMEMORYOBJECTSEXTPROC, glCreateMemoryObjectsEXT)(1, &object);
    FUNCTION(PFNGLMEMORYOBJECTPARAMETERIVEXTPROC, glMemoryObjectParameterivEXT)(object, GL_DEDICATED_MEMORY_OBJECT_EXT, &(GLint){!!dedicated});
    FUNCTION(PFNGLIMPORTMEMORYFDEXTPROC, glImportMemoryFdEXT)(object, requirements.size, GL_HANDLE_TYPE_OPAQUE_FD_EXT, fd);
    return object;
}

static VkImage share_image(void) {
    VkExternalMemoryImageCreateInfo external = {VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_IMAGE_CREATE_INFO, NULL, OPAQUE};
    VkImageCreateInfo info = {VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO, &external, VK_IMAGE_CREATE_MUTABLE_FORMAT_BIT, VK_IMAGE_TYPE_2D,
                              VK_FORMAT_R8G8B8A8_UNORM, {IMAGE_SIZE, IMAGE_SIZE, 1}, 1, 1, VK_SAMPLE_COUNT_1_BIT,
                              .usage = VK_IMAGE_USAGE_TRANSFER_SRC_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT | VK_IMAGE_USAGE_SAMPLED_BIT |
                                       VK_IMAGE_USAGE_STORAGE_BIT | VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT};
    VkImage image;
    VkMemoryRequirements requirements;
    VkDeviceMemory memory;
    VULKAN(vkCreateImage(device, &info, NULL, &image));
    vkGetImageMemoryRequirements(device, image, &requirements);
    GLuint object = share_memory(requirements, image, &memory);
    VULKAN(vkBindImageMemory(device, image, memory, 0));

    PFNGLTEXSTORAGEMEM2DEXTPROC storage = (void *)eglGetProcAddress("glTexStorageMem2DEXT");
    storage(GL_TEXTURE_2D, 1, GL_RGBA8, 16 * IMAGE_SIZE, 16 * IMAGE_SIZE, object, 0);
    CHECK(glGetError() == GL_INVALID_VALUE);
    storage(GL_TEXTURE_2D, 1, GL_RGBA8, IMAGE_SIZE, IMAGE_SIZE, object, 0);
    FUNCTION(PFNGLDELETEMEMORYOBJECTSEXTPROC, glDeleteMemoryObjectsEXT)(1, &object);
    return image;
}

/* An imported texture keeps the exporter's format, where other textures of its GL format may have a substitute. */
static void check_imported_depth_copies(void) {
    VkExternalMemoryImageCreateInfo external = {VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_IMAGE_CREATE_INFO, NULL, OPAQUE};
    VkImageCreateInfo info = {VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO, &external, 0, VK_IMAGE_TYPE_2D,
                              VK_FORMAT_X8_D24_UNORM_PACK32, {IMAGE_SIZE, IMAGE_SIZE, 1}, 1, 1, VK_SAMPLE_COUNT_1_BIT,
                              .usage = VK_IMAGE_USAGE_TRANSFER_SRC_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT | VK_IMAGE_USAGE_SAMPLED_BIT |
                                       VK_IMAGE_USAGE_DEPTH_STENCIL_ATTACHMENT_BIT};
    VkImage image;
    VkMemoryRequirements requirements;
    VkDeviceMemory memory;
    VULKAN(vkCreateImage(device, &info, NULL, &image));
    vkGetImageMemoryRequirements(device, image, &requirements);
    GLuint object = share_memory(requirements, image, &memory), textures[3];
    glCreateTextures(GL_TEXTURE_2D, 3, textures);
    glTextureStorage2D(textures[0], 1, GL_DEPTH_COMPONENT24, IMAGE_SIZE, IMAGE_SIZE);
    FUNCTION(PFNGLTEXTURESTORAGEMEM2DEXTPROC, glTextureStorageMem2DEXT)(textures[1], 1, GL_DEPTH_COMPONENT24, IMAGE_SIZE, IMAGE_SIZE, object, 0);
    glTextureStorage2D(textures[2], 1, GL_DEPTH_COMPONENT24, IMAGE_SIZE, IMAGE_SIZE);
    GLuint depth = 0x40404040;
    glClearTexImage(textures[0], 0, GL_DEPTH_COMPONENT, GL_UNSIGNED_INT, &depth);
    for (int index = 0; index < 2; index++)
        glCopyImageSubData(textures[index], GL_TEXTURE_2D, 0, 0, 0, 0, textures[index + 1], GL_TEXTURE_2D, 0, 0, 0, 0, IMAGE_SIZE, IMAGE_SIZE, 1);
    depth = 0;
    glGetTextureSubImage(textures[2], 0, 9, 9, 0, 1, 1, 1, GL_DEPTH_COMPONENT, GL_UNSIGNED_INT, sizeof depth, &depth);
    CHECK(depth >> 8 == 0x404040 && glGetError() == GL_NO_ERROR);
}

static VkBuffer share_buffer(GLuint name) {
    VkExternalMemoryBufferCreateInfo external = {VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_BUFFER_CREATE_INFO, NULL, OPAQUE};
    VkBufferCreateInfo info = {VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, &external, .size = 2 * IMAGE_BYTES, .usage = VK_BUFFER_USAGE_TRANSFER_DST_BIT};
    VkBuffer buffer;
    VkMemoryRequirements requirements;
    VkDeviceMemory memory;
    VULKAN(vkCreateBuffer(device, &info, NULL, &buffer));
    vkGetBufferMemoryRequirements(device, buffer, &requirements);
    GLuint object = share_memory(requirements, VK_NULL_HANDLE, &memory);
    VULKAN(vkBindBufferMemory(device, buffer, memory, 0));
    FUNCTION(PFNGLNAMEDBUFFERSTORAGEMEMEXTPROC, glNamedBufferStorageMemEXT)(name, IMAGE_BYTES, object, IMAGE_BYTES);
    return buffer;
}

/* Returns the first texel of `buffer` in a format that has no storage support. */
static GLuint fetch_rgb32_texel(GLuint buffer) {
    const char *source = "#version 430\nlayout(local_size_x = 1) in; uniform usamplerBuffer texels; buffer Block { uint red; };"
                         "void main() { red = texelFetch(texels, 0).r; }";
    GLuint result_buffer, red;
    glUseProgram(glCreateShaderProgramv(GL_COMPUTE_SHADER, 1, &source));
    glTexBuffer(GL_TEXTURE_BUFFER, GL_RGB32UI, buffer);
    glCreateBuffers(1, &result_buffer);
    glNamedBufferData(result_buffer, sizeof red, NULL, GL_STREAM_READ);
    glBindBufferBase(GL_SHADER_STORAGE_BUFFER, 0, result_buffer);
    glDispatchCompute(1, 1, 1);
    glMemoryBarrier(GL_BUFFER_UPDATE_BARRIER_BIT);
    glGetNamedBufferSubData(result_buffer, 0, sizeof red, &red);
    return red;
}

static VkSemaphore share_semaphore(GLuint *name) {
    VkExportSemaphoreCreateInfo exported = {VK_STRUCTURE_TYPE_EXPORT_SEMAPHORE_CREATE_INFO, NULL, OPAQUE};
    VkSemaphoreGetFdInfoKHR info = {VK_STRUCTURE_TYPE_SEMAPHORE_GET_FD_INFO_KHR, .handleType = OPAQUE};
    int fd;
    VULKAN(vkCreateSemaphore(device, &(VkSemaphoreCreateInfo){VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO, &exported, 0}, NULL, &info.semaphore));
    VULKAN(EXTENSION(vkGetSemaphoreFdKHR)(device, &info, &fd));
    FUNCTION(PFNGLGENSEMAPHORESEXTPROC, glGenSemaphoresEXT)(1, name);
    FUNCTION(PFNGLIMPORTSEMAPHOREFDEXTPROC, glImportSemaphoreFdEXT)(*name, GL_HANDLE_TYPE_OPAQUE_FD_EXT, fd);
    return info.semaphore;
}

static void begin_commands(void) {
    VkCommandBufferAllocateInfo info = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, .commandBufferCount = 1};
    VULKAN(vkCreateCommandPool(device, &(VkCommandPoolCreateInfo){.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO}, NULL, &info.commandPool));
    VULKAN(vkAllocateCommandBuffers(device, &info, &command_buffer));
    VULKAN(vkBeginCommandBuffer(command_buffer, &(VkCommandBufferBeginInfo){.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO}));
}

static void record_image_barrier(VkImage image, VkImageLayout old_layout, VkImageLayout new_layout, uint32_t source_family, uint32_t destination_family) {
    VkAccessFlags all_access = VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT;
    VkImageMemoryBarrier barrier = {VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER, NULL, all_access, all_access, old_layout, new_layout, source_family, destination_family, image, FULL_RANGE};
    vkCmdPipelineBarrier(command_buffer, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, 0, 0, NULL, 0, NULL, 1, &barrier);
}

static void submit_commands(VkSemaphore wait, VkSemaphore signal) {
    VkQueue queue;
    vkGetDeviceQueue(device, 0, 0, &queue);
    VkPipelineStageFlags stages = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
    VkSubmitInfo info = {VK_STRUCTURE_TYPE_SUBMIT_INFO, NULL, !!wait, &wait, &stages, 1, &command_buffer, !!signal, &signal};
    VULKAN(vkEndCommandBuffer(command_buffer));
    VULKAN(vkQueueSubmit(queue, 1, &info, VK_NULL_HANDLE));
    if (!signal) VULKAN(vkQueueWaitIdle(queue));
}

int main(void) {
    create_headless_context(EGL_OPENGL_API);
    const char *extensions = (const char *)glGetString(GL_EXTENSIONS);
    CHECK(strstr(extensions, "GL_EXT_memory_object_fd"));
    has_semaphores = strstr(extensions, "GL_EXT_semaphore_fd") != NULL;
    open_same_device();
    GLuint texture = bind_new_texture(), buffer_name, ready_name = 0, done_name = 0;
    glCreateBuffers(1, &buffer_name);
    VkImage image = share_image();
    VkBuffer buffer = share_buffer(buffer_name);
    VkSemaphore ready = has_semaphores ? share_semaphore(&ready_name) : VK_NULL_HANDLE;
    VkSemaphore done = has_semaphores ? share_semaphore(&done_name) : VK_NULL_HANDLE;
    PFNGLWAITSEMAPHOREEXTPROC wait = (void *)eglGetProcAddress("glWaitSemaphoreEXT");
    PFNGLSIGNALSEMAPHOREEXTPROC signal = (void *)eglGetProcAddress("glSignalSemaphoreEXT");
    attach_to_new_framebuffer(texture);

    VkImageLayout layout = has_semaphores ? VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL : VK_IMAGE_LAYOUT_GENERAL;
    begin_commands();
    record_image_barrier(image, VK_IMAGE_LAYOUT_UNDEFINED, layout, 0, 0);
    vkCmdClearColorImage(command_buffer, image, layout, &(VkClearColorValue){{1, 0, 0, 1}}, 1, &FULL_RANGE);
    record_image_barrier(image, layout, layout, 0, VK_QUEUE_FAMILY_EXTERNAL);
    submit_commands(VK_NULL_HANDLE, ready);
    if (has_semaphores) wait(ready_name, 0, NULL, 1, &texture, &(GLenum){GL_LAYOUT_TRANSFER_DST_EXT});
    CHECK(read_pixel(IMAGE_SIZE - 1, IMAGE_SIZE - 1) == RED);

    draw_pattern(GREEN);
    layout = has_semaphores ? VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL : VK_IMAGE_LAYOUT_GENERAL;
    has_semaphores ? signal(done_name, 0, NULL, 1, &texture, &(GLenum){GL_LAYOUT_TRANSFER_SRC_EXT}) : glFinish();
    begin_commands();
    record_image_barrier(image, layout, layout, VK_QUEUE_FAMILY_EXTERNAL, 0);
    VkBufferImageCopy copy = {IMAGE_BYTES, .imageSubresource = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 0, 1}, .imageExtent = {IMAGE_SIZE, IMAGE_SIZE, 1}};
    vkCmdCopyImageToBuffer(command_buffer, image, layout, buffer, 1, &copy);
    submit_commands(done, ready);
    if (has_semaphores) wait(ready_name, 1, &buffer_name, 0, NULL, NULL);
    uint32_t pixels[2];
    glGetNamedBufferSubData(buffer_name, (IMAGE_SIZE - 1) * 4, sizeof pixels, pixels);
    CHECK(pixels[0] == 0xffff0000 && pixels[1] == 0xff00ff00 && glGetError() == GL_NO_ERROR);
    CHECK(fetch_rgb32_texel(buffer_name) == 0xffff0000);
    CHECK(!glMapNamedBufferRange(buffer_name, 0, 4, GL_MAP_READ_BIT) && glGetError() == GL_INVALID_OPERATION);
    check_imported_depth_copies();
    VULKAN(vkDeviceWaitIdle(device));
    puts(has_semaphores ? "shared, with semaphores" : "shared");
}
