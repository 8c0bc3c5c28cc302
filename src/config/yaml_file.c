#include "config/yaml_file.h"

#include <sys/stat.h>

#include "base/file.h"

static bool has_no_break_space(struct text content)
{
    return memmem(content.start, content.length, ":\xC2\xA0", 3);
}

static const char *advise(const yaml_parser_t *parser, struct text content)
{
    bool has_place = parser->error == YAML_SCANNER_ERROR && parser->buffer.pointer;
    int found = has_place ? *parser->buffer.pointer : 0;
    if (found == '\t')
        return "; indent with spaces, not tabs";
    if (found == '`')
        return "; remove the ``` lines of Markdown, or quote text that starts with `";
    if (found == '%' || found == '@')
        return "; quote text that starts with % or @";
    if (has_no_break_space(content))
        return YAML_NO_BREAK_HINT;
    return found == ':' ? "; check the indentation, and quote text that holds \": \"" : "";
}

static bool explain(const yaml_parser_t *parser, const char *name, struct text content,
                    struct error *why)
{
    size_t line = parser->problem_mark.line + 1;
    const char *problem = parser->problem ? parser->problem : "cannot be parsed";
    if (parser->error != YAML_READER_ERROR)
        return error_set(why, "%s:%zu: %s%s%s%s", name, line, problem, parser->context ? " " : "",
                         parser->context ? parser->context : "", advise(parser, content));
    for (size_t i = 0; i < parser->problem_offset && i < content.length; i++)
        line += content.start[i] == '\n';
    return error_set(why, "%s:%zu: %s; save the file as UTF-8", name, line, problem);
}

static void start_parser(yaml_parser_t *parser, struct text content)
{
    if (!yaml_parser_initialize(parser))
        abort();
    yaml_parser_set_input_string(parser, (const unsigned char *)content.start, content.length);
}

static bool has_anchor(const yaml_event_t *event)
{
    return (event->type == YAML_SCALAR_EVENT && event->data.scalar.anchor) ||
           (event->type == YAML_SEQUENCE_START_EVENT && event->data.sequence_start.anchor) ||
           (event->type == YAML_MAPPING_START_EVENT && event->data.mapping_start.anchor);
}

/* libyaml takes quadratic time in nesting and in anchors, so those are counted first. */
static bool check_shape(struct yaml_file *file, struct text content, struct error *why)
{
    const char *name = file->name;
    yaml_parser_t parser;
    start_parser(&parser, content);
    int depth = 0, documents = 0, anchors = 0;
    bool sound = true;
    for (yaml_event_type_t type = YAML_NO_EVENT; sound && type != YAML_STREAM_END_EVENT;) {
        yaml_event_t event;
        if (!yaml_parser_parse(&parser, &event)) {
            sound = explain(&parser, name, content, why);
            break;
        }
        type = event.type;
        size_t line = event.start_mark.line + 1;
        depth += (type == YAML_SEQUENCE_START_EVENT || type == YAML_MAPPING_START_EVENT) -
                 (type == YAML_SEQUENCE_END_EVENT || type == YAML_MAPPING_END_EVENT);
        documents += type == YAML_DOCUMENT_START_EVENT;
        anchors += has_anchor(&event);
        if (has_anchor(&event) && anchors <= YAML_FILE_MAX_ANCHORS)
            file->anchors[file->anchor_count++] = event.start_mark.index;
        if (depth > YAML_FILE_MAX_DEPTH)
            sound = error_set(why, "%s:%zu: nested over %d deep", name, line, YAML_FILE_MAX_DEPTH);
        else if (anchors > YAML_FILE_MAX_ANCHORS)
            sound = error_set(why, "%s:%zu: over %d anchors", name, line, YAML_FILE_MAX_ANCHORS);
        else if (documents > 1 && depth > 0)
            sound = error_set(why, "%s:%zu: a second document; remove the ---", name, line);
        yaml_event_delete(&event);
    }
    yaml_parser_delete(&parser);
    return sound;
}

static bool parse(struct yaml_file *file, const char *name, struct text content, bool is_ours,
                  struct error *why)
{
    *file = (struct yaml_file){
        .name = name, .why = why, .has_no_break_space = has_no_break_space(content)};
    if (!is_ours && !check_shape(file, content, why))
        return false;
    yaml_parser_t parser;
    start_parser(&parser, content);
    bool loaded =
        yaml_parser_load(&parser, &file->document) || explain(&parser, name, content, why);
    yaml_parser_delete(&parser);
    return loaded;
}

bool yaml_file_parse(struct yaml_file *file, const char *name, struct text content,
                     struct error *why)
{
    return parse(file, name, content, false, why);
}

bool yaml_file_parse_built_in(struct yaml_file *file, const char *content, struct error *why)
{
    return parse(file, "built-in", text_of(content), true, why);
}

bool yaml_file_read(struct yaml_file *file, const char *path, struct error *why)
{
    struct stat status;
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode))
        return error_set(why, "%s is not a regular file", path);
    if (stat(path, &status) == 0 && status.st_size > YAML_FILE_MAX_BYTES)
        return error_set(why, "%s is larger than %ld bytes", path, YAML_FILE_MAX_BYTES);
    struct buffer content = {0};
    bool loaded = file_read(&content, "%s", path)
                      ? yaml_file_parse(file, path, buffer_text(&content), why)
                      : error_system(why, "cannot read %s", path);
    file->is_on_disk = true;
    buffer_free(&content);
    return loaded;
}

bool yaml_file_close(struct yaml_file *file)
{
    pool_free(&file->lists);
    yaml_document_delete(&file->document);
    return !file->has_failed;
}
