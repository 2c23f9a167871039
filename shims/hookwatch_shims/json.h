/* Just enough JSON: list an object's own string members, and write a string. */
#pragma once
#include <inttypes.h>
#include <stdio.h>

#include "io.h"

/* The text between a string's quotes, still escaped. */
typedef struct { const char *start; size_t size; } Text;
typedef struct { const Buffer *json; size_t at, depth; bool complete; Text key, value; } Members;

static inline bool equals(Text text, const char *word) {
    return text.size == strlen(word) && !memcmp(text.start, word, text.size);
}

/* Move to the next member of the outer object whose value is a string. At the end, `complete` says
 * whether that object was closed. Only quotes and brackets are tracked; the daemon validates. */
static inline bool next_member(Members *members) {
    const char *bytes = members->json->bytes;
    size_t size = members->json->size;
    bool is_value = false;
    for (size_t at = members->at; at < size && !members->complete; at++) {
        char byte = bytes[at];
        if (byte == '"') {
            size_t start = ++at;
            while (at < size && bytes[at] != '"') at += bytes[at] == '\\' ? 2 : 1;
            if (at >= size || members->depth != 1) continue;
            *(is_value ? &members->value : &members->key) = (Text){bytes + start, at - start};
            members->at = at + 1;
            if (is_value) return true;
        } else if (byte == '{' || byte == '[') {
            members->depth++;
        } else if (byte == '}' || byte == ']') {
            members->complete = members->depth && !--members->depth;
        } else if (byte == ':' || byte == ',') {
            is_value = byte == ':';
        }
    }
    return false;
}

static inline bool is_complete(const Buffer *json) {
    Members members = {.json = json};
    while (next_member(&members)) continue;
    return members.complete;
}

static inline void append_json_string(Buffer *buffer, const char *text, size_t size) {
    append_text(buffer, "\"");
    for (size_t at = 0; at < size; at++) {
        unsigned char byte = (unsigned char)text[at];
        char escape[7];
        if (byte >= ' ' && byte != '"' && byte != '\\') append(buffer, text + at, 1);
        else append(buffer, escape, (size_t)snprintf(escape, sizeof escape, "\\u%04x", byte));
    }
    append_text(buffer, "\"");
}

static inline void append_number_or_null(Buffer *buffer, uint64_t number) {
    char digits[21];
    snprintf(digits, sizeof digits, "%" PRIu64, number);
    append_text(buffer, number ? digits : "null");
}
