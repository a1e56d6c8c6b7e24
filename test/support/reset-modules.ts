import { vi } from "vitest";

// Test files share a process, and none may see the secrets or connectors that an earlier one has registered.
vi.resetModules();
