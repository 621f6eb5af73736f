/* Parses the mock device's settings, and applies them to Vulkan's structures by member name. */

#define _GNU_SOURCE
#include "settings.h"

#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))
#define NO_STRUCTURE_TYPE VK_STRUCTURE_TYPE_MAX_ENUM

typedef struct {
    const char *structure_name;
    VkStructureType structure_type;
    const char *name;
    enum { FEATURE, INTEGER32, INTEGER64, FLOAT, STRING } kind;
    size_t offset, size;
} Field;

#define CONSTANT(name)
#define FIELD(Structure, type, member, kind) {#Structure, type, #member, kind, offsetof(Structure, member), sizeof ((Structure *)0)->member},
static const Field fields[] = {
#include "registry.inc"
};
#undef CONSTANT
#undef FIELD

#define CONSTANT(name) {#name, name},
#define FIELD(...)
static const struct {
    const char *name;
    uint32_t value;
} constants[] = {
#include "registry.inc"
};

/* The value that the settings give each element of `fields`, or NULL. */
static const char *field_values[COUNT(fields)];
/* What the settings remove from each element of `constants` that is a format. */
static FormatRestriction format_restrictions[COUNT(constants)];
static const char *hidden_extensions[512];
static size_t hidden_extension_count;
VkPhysicalDeviceMemoryProperties mock_memory;
bool has_unified_layouts;

static _Noreturn void fail(const char *message, const char *subject) {
    fprintf(stderr, "VITRIOL_TEST_DEVICE: %s: %s\n", message, subject);
    abort();
}

static bool has_prefix(const char *text, const char *prefix) { return strncmp(text, prefix, strlen(prefix)) == 0; }

/* Returns the value of the constant that the printf format `pattern` names, given `name`. */
static uint32_t get_constant(const char *pattern, const char *name) {
    char full_name[128];
    snprintf(full_name, sizeof full_name, pattern, name);
    for (size_t index = 0; index < COUNT(constants); index++)
        if (strcmp(constants[index].name, full_name) == 0) return constants[index].value;
    fail("unknown constant", full_name);
}

static uint32_t parse_flags(const char *pattern, char *names) {
    uint32_t flags = 0;
    for (char *name; (name = strsep(&names, "|"));) flags |= get_constant(pattern, name);
    return flags;
}

static FormatRestriction parse_format_restriction(char *names) {
    FormatRestriction restriction = {0};
    for (char *name; (name = strsep(&names, "|"));) {
        if (strcmp(name, "ALL") == 0) restriction.features = ~0ull;
        else if (has_prefix(name, "IMAGE_TYPE_")) restriction.image_types |= 1u << get_constant("VK_%s", name);
        else restriction.features |= get_constant("VK_FORMAT_FEATURE_%s_BIT", name);
    }
    return restriction;
}

static void restrict_formats(const char *pattern, FormatRestriction restriction) {
    bool has_match = false;
    for (size_t index = 0; index < COUNT(constants); index++) {
        if (has_prefix(constants[index].name, "VK_FORMAT_FEATURE_") || fnmatch(pattern, constants[index].name, FNM_EXTMATCH) != 0) continue;
        format_restrictions[index].features |= restriction.features;
        format_restrictions[index].image_types |= restriction.image_types;
        has_match = true;
    }
    if (!has_match) fail("no format matches", pattern);
}

/* A promoted feature or property is a member of several structures, and all of them get the value. */
static void set_fields(const char *name, const char *value) {
    bool has_match = false;
    for (size_t index = 0; index < COUNT(fields); index++) {
        if (strcmp(fields[index].name, name) != 0) continue;
        field_values[index] = value;
        has_match = true;
    }
    if (!has_match) fail("unknown feature, property or limit", name);
}

static void parse_settings(char *text);

static void load_profile(const char *name) {
    char path[4096], *text = NULL;
    size_t capacity = 0;
    snprintf(path, sizeof path, "%s/%s.txt", PROFILE_DIRECTORY, name);
    FILE *file = fopen(path, "r");
    if (!file || getdelim(&text, &capacity, '\0', file) < 0) fail("cannot read the profile", path);
    fclose(file);
    parse_settings(text);
}

static void parse_setting(char *value) {
    char *name = strsep(&value, "=");
    if (!value) {
        load_profile(name);
    } else if (has_prefix(name, "VK_FORMAT_")) {
        if (name[strlen(name) - 1] != '-') fail("a format needs the operator -=", name);
        restrict_formats(strsep(&name, "-"), parse_format_restriction(value));
    } else if (strcmp(name, UNIFIED_LAYOUTS_EXTENSION) == 0 && strcmp(value, "1") == 0) {
        has_unified_layouts = true;
    } else if (has_prefix(name, "VK_")) {
        if (strcmp(value, "0") != 0) fail("an extension can only be set to 0", name);
        if (hidden_extension_count == COUNT(hidden_extensions)) fail("too many hidden extensions", name);
        hidden_extensions[hidden_extension_count++] = name;
    } else if (strcmp(name, "memoryHeap") == 0) {
        VkMemoryHeap *heap = &mock_memory.memoryHeaps[mock_memory.memoryHeapCount++];
        heap->size = strtoull(strsep(&value, ":"), NULL, 0) << 20;
        heap->flags = parse_flags("VK_MEMORY_HEAP_%s_BIT", value);
    } else if (strcmp(name, "memoryType") == 0) {
        VkMemoryType *type = &mock_memory.memoryTypes[mock_memory.memoryTypeCount++];
        type->heapIndex = atoi(strsep(&value, ":"));
        type->propertyFlags = parse_flags("VK_MEMORY_PROPERTY_%s_BIT", value);
    } else {
        set_fields(name, value);
    }
}

/* The settings keep pointers into `text`. */
static void parse_settings(char *text) {
    for (char *line; (line = strsep(&text, "\n"));) {
        line = strsep(&line, "#");
        for (char *setting; (setting = strsep(&line, " ,"));)
            if (*setting) parse_setting(setting);
    }
}

void load_settings(void) {
    const char *text = getenv("VITRIOL_TEST_DEVICE");
    if (text) parse_settings(strdup(text));
}

bool is_extension_hidden(const char *name) {
    for (size_t index = 0; index < hidden_extension_count; index++)
        if (fnmatch(hidden_extensions[index], name, 0) == 0) return true;
    return false;
}

FormatRestriction get_format_restriction(VkFormat format) {
    for (size_t index = 0; index < COUNT(constants); index++) {
        const FormatRestriction *restriction = &format_restrictions[index];
        if (constants[index].value == format && (restriction->features || restriction->image_types)) return *restriction;
    }
    return (FormatRestriction){0};
}

/* Colons separate the elements of an array. */
static void write_field(const Field *field, const char *value, void *structure) {
    void *member = (char *)structure + field->offset;
    if (field->kind == STRING) {
        snprintf(member, field->size, "%s", value);
    } else if (has_prefix(value, "VK_")) {
        *(uint32_t *)member = get_constant("%s", value);
    } else {
        const char *element = value;
        size_t count = field->size / (field->kind == INTEGER64 ? 8 : 4);
        for (size_t index = 0; index < count; index++) {
            char *end;
            if (field->kind == FLOAT) ((float *)member)[index] = strtof(element, &end);
            else if (field->kind == INTEGER64) ((uint64_t *)member)[index] = strtoull(element, &end, 0);
            else ((uint32_t *)member)[index] = strtoll(element, &end, 0);
            if (end == element || *end != (index + 1 < count ? ':' : '\0')) fail("invalid value for", field->name);
            element = end + 1;
        }
    }
}

void patch_structure(const char *structure_name, void *structure) {
    for (size_t index = 0; index < COUNT(fields); index++)
        if (field_values[index] && strcmp(fields[index].structure_name, structure_name) == 0)
            write_field(&fields[index], field_values[index], structure);
}

void patch_chain(void *chain) {
    for (VkBaseOutStructure *structure = chain; structure; structure = structure->pNext)
        for (size_t index = 0; index < COUNT(fields); index++)
            if (field_values[index] && fields[index].structure_type == structure->sType)
                write_field(&fields[index], field_values[index], structure);
}

static const void *find_in_chain(const void *chain, VkStructureType type) {
    const VkBaseInStructure *structure = chain;
    while (structure && structure->sType != type) structure = structure->pNext;
    return structure;
}

const char *find_enabled_hidden_feature(const VkDeviceCreateInfo *info) {
    const VkPhysicalDeviceFeatures2 *features2 = find_in_chain(info->pNext, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2);
    const void *core = features2 ? &features2->features : info->pEnabledFeatures;
    for (size_t index = 0; index < COUNT(fields); index++) {
        const Field *field = &fields[index];
        if (field->kind != FEATURE || !field_values[index] || strcmp(field_values[index], "0") != 0) continue;
        const char *structure = field->structure_type == NO_STRUCTURE_TYPE ? core : find_in_chain(info->pNext, field->structure_type);
        if (structure && *(const VkBool32 *)(structure + field->offset)) return field->name;
    }
    return NULL;
}
