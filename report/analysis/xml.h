/* xml.h: the elements and attributes of an XML document, one at a time. Text between elements,
 * comments and declarations are passed over, and no entity is defined beyond XML's own. */
#ifndef REPORT_ANALYSIS_XML_H
#define REPORT_ANALYSIS_XML_H

#include "base/text.h"

typedef enum { XML_START, XML_EMPTY, XML_END, XML_FINISHED, XML_DAMAGED } XmlKind;

typedef struct {
    XmlKind kind;
    Str name, attributes;
} XmlElement;

/* Takes the next element off the front of `rest`, which stays at the damage if there is any. */
XmlElement xml_next(Str *rest);
/* Appends the attribute's value; false if the element has none of that name, in any letter case. */
bool xml_attribute(XmlElement element, Str name, Text *value);

#endif
