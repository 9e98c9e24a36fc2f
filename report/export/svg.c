#include "report/export/svg.h"

#include "base/json.h"
#include "base/units.h"
#include "base/utf.h"
#include "report/export/export.h"
#include "report/export/flame.h"
#include "report/export/markup.h"
#include "report/wording/weight_words.h"

/* In pixels. ROW and CHARACTER_WIDTH are those of web/flame_graph.js. */
enum { WIDTH = 1200, MARGIN = 12, ROW = 19, LINE = 18, HEADER = 46, MOST_NODES = 100000 };
#define CHARACTER_WIDTH 6.7
#define NARROWEST 0.5

typedef struct {
    double x, next_x, width; /* `next_x` is where its next child goes */
    unsigned depth;
} Box;

static Box *lay_out(const CallTree *tree, const TreeNode *totals, unsigned *rows) {
    Box *boxes = NEW_ARRAY(Box, tree->nodes.count);
    double scale = (WIDTH - 2 * MARGIN) / (double)MAX(totals->weight[0], 1);
    *rows = 1;
    for (size_t node = 0; node < tree->nodes.count; node++) {
        Box *box = &boxes[node];
        box->width = (double)totals[node].weight[0] * scale;
        if (node) {
            Box *parent = &boxes[totals[node].parent];
            box->x = box->next_x = parent->next_x;
            box->depth = parent->depth + 1;
            parent->next_x += box->width;
        }
        *rows = box->width >= NARROWEST ? MAX(*rows, box->depth + 1) : *rows;
    }
    return boxes;
}

static void write_label(Text *out, const char *name, const Box *box) {
    int columns = (int)((box->width - 8) / CHARACTER_WIDTH);
    if (columns < 3) {
        return;
    }
    Str rest = str_from(name);
    for (int i = 1; i < columns && rest.size; i++) {
        utf8_next(&rest);
    }
    bool fits = rest.size <= 1;
    text_printf(out, "<text x=\"%.1f\" y=\"%u\">", box->x + 4, box->depth * ROW + 13);
    markup_text(out, (Str){name, strlen(name) - (fits ? 0 : rest.size)});
    text_add(out, fits ? "</text>" : "…</text>");
}

static void write_frame(Text *out, const SvgPicture *picture, const TreeFrame *frame, const TreeNode *total,
                        const Box *box, unsigned colour) {
    text_add(out, "<g class=\"frame\"><title>");
    markup_text(out, str_from(frame->module));
    text_add(out, frame->module[0] ? "!" : "");
    markup_text(out, str_from(frame->name));
    Formatted weight = format_weight(picture->unit, total->weight[0]);
    text_printf(out, ": %s (%.1f%%)", weight.text, 100 * box->width / (WIDTH - 2 * MARGIN));
    if (picture->differential) {
        text_printf(out, ", %s before", format_weight(picture->unit, total->weight[1]).text);
    }
    int gap = box->width > 3;
    text_printf(out, "</title><rect x=\"%.1f\" y=\"%u\" width=\"%.1f\" height=\"%d\" rx=\"%d\" fill=\"%s\"/>",
                box->x, box->depth * ROW, box->width - gap, ROW - 1, 2 * gap, flame_colour_text(colour));
    write_label(out, frame->name, box);
    text_add(out, "</g>\n");
}

static void write_line(Text *out, const char *attributes, size_t y, Str text) {
    text_printf(out, "<text %s x=\"%d\" y=\"%zu\">", attributes, MARGIN, y);
    markup_text(out, text);
    text_add(out, "</text>\n");
}

/* Returns where the frames may start. */
static size_t write_warnings(Text *out, const StringList *warnings) {
    enum { COLUMNS = 170 };
    size_t y = HEADER - 3;
    for (size_t i = 0; i < warnings->count; i++) {
        for (Str rest = str_from(warnings->items[i]); rest.size; y += LINE) {
            size_t end = MIN(rest.size, (size_t)COLUMNS);
            while (end < rest.size && rest.data[end] != ' ') {
                end++;
            }
            write_line(out, "class=\"warning\"", y + LINE, str_slice(rest, 0, end));
            rest = str_slice(rest, end + 1, rest.size);
        }
    }
    return y + 9;
}

static void write_header(Text *out, const SvgPicture *picture) {
    text_add(out, "<title>");
    markup_text(out, str_from(picture->title));
    text_add(out, "</title>\n<style>\n");
    markup_files(out, "svg_page.css flame_graph.css");
    text_add(out, "</style>\n<rect width=\"100%\" height=\"100%\" fill=\"#fff\"/>\n");
    write_line(out, "class=\"heading\"", 24, str_from(picture->title));
    write_line(out, "class=\"subtitle\"", HEADER - 3, str_from(picture->subtitle));
}

static void write_block(Text *out, const char *class, const char *text) {
    text_printf(out, "<div class=\"%s\">", class);
    markup_text(out, str_from(text));
    text_add(out, "</div>");
}

/* The header again, with the controls, as HTML that wraps to the window. The script shows it. */
static void write_live_header(Text *out, const SvgPicture *picture) {
    text_add(out, "<foreignObject id=\"live\" width=\"100%\" height=\"1\">"
                  "<div xmlns=\"http://www.w3.org/1999/xhtml\" id=\"header\"><div>");
    write_block(out, "heading", picture->title);
    text_add(out, picture->differential ? "<button id=\"side\">Widths: after</button>" : "");
    text_add(out, "<button id=\"reset\">Reset</button>"
                  "<input id=\"search\" type=\"search\" placeholder=\"Search functions ( / )\"/></div>");
    write_block(out, "subtitle", picture->subtitle);
    const StringList *warnings = table_warnings(picture->remarks);
    for (size_t i = 0; i < warnings->count; i++) {
        write_block(out, "warning", warnings->items[i]);
    }
    text_add(out, "<div><span id=\"status\"/><span id=\"matched\"/></div></div></foreignObject>\n");
}

static void write_script(Text *out, const CallTree *tree, const SvgPicture *picture,
                         FlameColouring *colouring) {
    Text data = {0};
    text_printf(&data, "{\"margin\":%d", MARGIN);
    flame_put_unit(&data, picture->unit, picture->counter);
    flame_put_json(&data, tree, colouring, "self", picture->differential ? "before" : NULL);
    text_char(&data, '}');
    markup_data(out, text_str(&data));
    text_free(&data);
    text_add(out, "<script><![CDATA[\n");
    markup_files(out, "common.js flame_graph.js svg_page.js");
    text_add(out, "]]></script>\n");
}

void svg_write(CallTree *tree, const SvgPicture *picture, Text *out) {
    free(flame_arrange(tree, MOST_NODES, picture->remarks));
    FlameColouring *colouring = picture->differential ? flame_colour_by_change : flame_colour_by_module;
    TreeNode *totals = call_tree_totals(tree);
    unsigned rows = 0;
    Box *boxes = lay_out(tree, totals, &rows);
    Text warnings = {0};
    size_t top = write_warnings(&warnings, table_warnings(picture->remarks));
    size_t height = top + (size_t)rows * ROW + MARGIN;
    text_printf(
        out,
        "<?xml version=\"1.0\" encoding=\"utf-8\"?>\n"
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%zu\" viewBox=\"0 0 %d %zu\">\n",
        WIDTH, height, WIDTH, height);
    write_header(out, picture);
    text_append(out, text_str(&warnings));
    write_live_header(out, picture);
    text_free(&warnings);
    text_printf(out, "<g id=\"frames\" transform=\"translate(%d %zu)\">\n", MARGIN, top);
    for (size_t node = 0; node < tree->nodes.count; node++) {
        if (boxes[node].width >= NARROWEST) {
            write_frame(out, picture, &tree->frames.items[totals[node].frame], &totals[node], &boxes[node],
                        colouring(tree, &totals[node]));
        }
    }
    text_add(out, "</g>\n");
    write_script(out, tree, picture, colouring);
    text_add(out, "</svg>\n");
    free(boxes);
    free(totals);
}

void export_as_svg(Export *export) {
    Arena arena = {0};
    Profile profile = export_measure(export);
    CallTree tree = call_tree_new();
    call_tree_add_profile(&tree, &profile, 0, export_divides_by_program(export, &profile));
    profile_free(&profile);
    const char *measure = export->counter                    ? export->counter
                          : export->measure == PROFILE_WAITS ? "Waiting time"
                                                             : "CPU time";
    SvgPicture picture = {
        .title = export_title(export, &arena),
        .subtitle = arena_printf(&arena, "%s: %s. Callers are above their callees; click a frame to zoom.",
                                 measure, export->holds.size ? export->holds.data : "none"),
        .unit = profile.unit,
        .counter = export->counter,
        .remarks = export->remarks};
    svg_write(&tree, &picture, &export->out);
    call_tree_free(&tree);
    arena_free(&arena);
}
