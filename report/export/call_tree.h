/* call_tree.h: stacks merged from the root by function name. Node 0 is the root, and a parent always
 * precedes its children. Names are copied, with control characters escaped, so a tree can outlive its
 * traces and merge several. */
#ifndef REPORT_EXPORT_CALL_TREE_H
#define REPORT_EXPORT_CALL_TREE_H

#include "report/analysis/places.h"
#include "report/analysis/stacks/profile.h"
#include "report/export/string_table.h"

typedef enum {
    FRAME_PROGRAM,
    FRAME_SYSTEM, /* in one of Windows' own modules */
    FRAME_WAIT,   /* the leaf that ends a waiting stack */
    FRAME_GROUP,  /* the root, or a process */
    FRAME_SMALL   /* stands for frames that were too small to keep */
} FrameKind;

typedef struct {
    const char *name, *module; /* `module` is empty where there is none, or the name has it already */
    const char *file;          /* or NULL */
    FrameKind kind;
} TreeFrame;

/* A node has two measures: CPU and waits, or after and before. */
enum { TREE_SERIES = 2 };

typedef struct {
    uint32_t frame, parent;                          /* together its key in `children` */
    int64_t weight[TREE_SERIES], count[TREE_SERIES]; /* its own, without its children's */
} TreeNode;

typedef struct {
    const CatalogStack *stack;
    uint32_t parent, node;
} StackPlace;

typedef struct {
    VECTOR(TreeFrame) frames;
    VECTOR(TreeNode) nodes;
    StringTable names;
    IntMap frame_by_names;
    Places children;
    IntMap frame_by_function; /* of the present trace */
    StackPlace *recent;       /* a cache of where its stacks were put, which grows with the tree */
    size_t recent_size;
    const char *module_alias[2]; /* if set, the first module is filed under the second */
} CallTree;

CallTree call_tree_new(void);
void call_tree_free(CallTree *tree);
/* Call it before adding the stacks of another trace. */
void call_tree_leave_trace(CallTree *tree);

/* These give a frame's number, and make no node. `reason` may be NULL. */
uint32_t call_tree_frame(CallTree *tree, const CatalogFrame *frame);
uint32_t call_tree_named_frame(CallTree *tree, FrameKind kind, const char *name);
uint32_t call_tree_wait_frame(CallTree *tree, const char *reason);

/* These find a node beneath `parent`, or make it. */
uint32_t call_tree_child(CallTree *tree, uint32_t parent, uint32_t frame);
uint32_t call_tree_named(CallTree *tree, uint32_t parent, FrameKind kind, const char *name);
uint32_t call_tree_stack(CallTree *tree, uint32_t parent, const CatalogStack *stack);
uint32_t call_tree_wait(CallTree *tree, uint32_t parent, const CatalogStack *stack, const char *reason);

void call_tree_weigh(CallTree *tree, uint32_t node, int series, int64_t weight, int64_t count);
/* With `by_process`, each stack goes beneath its process's name. */
void call_tree_add_profile(CallTree *tree, const Profile *profile, int series, bool by_process);

typedef VECTOR(uint32_t) NodePath;
/* The nodes from just beneath the root down to `node`. */
void call_tree_path(const CallTree *tree, uint32_t node, NodePath *path);
/* The numbers of a stack's frames, from the root. */
void call_tree_frames(CallTree *tree, const CatalogStack *stack, NodePath *frames);
/* A copy of the nodes in which each includes its children. The caller frees it. */
TreeNode *call_tree_totals(const CallTree *tree);

#endif
