// Coverage for each GoogleTest case. Copy this file and hipcov.h into your project, and include it
// in any one source file of a test program. In a build without hipcov it does nothing.
//
// SPDX-License-Identifier: Apache-2.0 OR MIT
#ifndef HIPCOV_GTEST_H
#define HIPCOV_GTEST_H

// Keeps this file out of coverage reports.
#pragma GCC system_header

#include <gtest/gtest.h>

#include <string>

#include "hipcov.h"

namespace hipcov {

class TestListener : public testing::EmptyTestEventListener {
public:
  // Adds one listener, however many source files include this header.
  static bool install() {
    static const bool installed =
        (testing::UnitTest::GetInstance()->listeners().Append(new TestListener), true);
    return installed;
  }

private:
  void OnTestStart(const testing::TestInfo &test) override {
    hipcov_set_test((std::string(test.test_suite_name()) + "." + test.name()).c_str());
  }

  void OnTestEnd(const testing::TestInfo &) override { hipcov_set_test(nullptr); }
};

#ifndef __HIP_DEVICE_COMPILE__
static const bool listener_installed = TestListener::install();
#endif

} // namespace hipcov

#endif
