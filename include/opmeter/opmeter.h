/* All of libopmeter's C API. */
#ifndef OPMETER_OPMETER_H_
#define OPMETER_OPMETER_H_

#include "opmeter/litert.h"
#include "opmeter/onnxruntime.h"
#include "opmeter/recorder.h"
#include "opmeter/session.h"
#include "opmeter/status.h"
#include "opmeter/telemetry.h"
#include "opmeter/tflite.h"

#endif
