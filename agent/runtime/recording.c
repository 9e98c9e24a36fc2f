#include "agent/runtime/recording.h"

Recording recording;
