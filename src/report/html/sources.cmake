include(${PROJECT_SOURCE_DIR}/cmake/Page.cmake)
opmeter_page(${OPMETER_GENERATED_DIR}/report/html/page.cc)
# A static library gives a program only the objects that it uses, so the page is in the command alone.
target_sources(opmeter_report PRIVATE html/html.cc ${OPMETER_GENERATED_DIR}/report/html/page.cc)
