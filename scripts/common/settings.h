/* settings.h: the --set parameters. */
#ifndef SCRIPTS_COMMON_SETTINGS_H
#define SCRIPTS_COMMON_SETTINGS_H

#include "scripts/common/script.h"

/* Writes a ScriptSettings blob from KEY=VALUE texts. */
bool settings_parse(const StringList *texts, Text *blob, Error *error);
/* Fails for a setting that is not among those that the scripts ask for. */
bool settings_check_wanted(const ScriptSettings *settings, const StringList *wanted, Error *error);

#endif
