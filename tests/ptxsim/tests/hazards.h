// Shared by hazards.cu and its tests.
#pragma once

// What orders a flag against the data that it guards. kInAccess is st.release or ld.acquire.
enum class Fence { kNone, kBlock, kDevice, kInAccess };
