/* The settings of the mock device, parsed from VITRIOL_TEST_DEVICE. scripts/mock-device describes their syntax. */

#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <vulkan/vulkan_core.h>

/* What the settings remove from one format. */
typedef struct {
    VkFormatFeatureFlags2 features;
    /* Bit N is VkImageType N. */
    unsigned image_types;
} FormatRestriction;

/* Has no memory types if the settings keep lavapipe's. */
extern VkPhysicalDeviceMemoryProperties mock_memory;

/* The one extension that the settings can add. Lavapipe ignores layouts, so it needs no implementation. */
#define UNIFIED_LAYOUTS_EXTENSION "VK_KHR_unified_image_layouts"
extern bool has_unified_layouts;

/* Aborts the process on an invalid setting. */
void load_settings(void);
bool is_extension_hidden(const char *name);
FormatRestriction get_format_restriction(VkFormat format);
/* Writes the settings into `structure`, which has no sType and whose C type is `structure_name`. */
void patch_structure(const char *structure_name, void *structure);
/* Writes the settings into each structure of a pNext chain. */
void patch_chain(void *chain);
/* Returns the name of a hidden feature that `info` enables, or NULL. */
const char *find_enabled_hidden_feature(const VkDeviceCreateInfo *info);
