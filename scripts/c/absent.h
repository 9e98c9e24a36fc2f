/* absent.h: a C script's uses of parameters and results that the optimiser dropped. C has no null number, so
 * the source is rewritten: such a value is null where it is a key or a field by itself, and `known(VALUE)` is
 * a constant. Any other use is an error, unless the script asks known() and so expects a zero. */
#ifndef SCRIPTS_C_ABSENT_H
#define SCRIPTS_C_ABSENT_H

#include "scripts/common/lookup.h"

/* Each appends a replacement for the words from `word` on, and gives the word after them. That is `word`
 * itself if nothing is to be replaced, and NULL after an error. `first` starts the function that holds them.
 */
const Word *c_absent_write_known(BindRequest *request, const Word *word, Text *out, Error *error);
const Word *c_absent_write_use(BindRequest *request, const Word *first, const Word *word, bool asks_known,
                               Text *out, Error *error);

#endif
