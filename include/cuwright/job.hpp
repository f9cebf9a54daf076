// Jobs: a graph with its code, its data and its expected result, as a file.
#ifndef CUWRIGHT_JOB_HPP
#define CUWRIGHT_JOB_HPP

#include "buffer.hpp"
#include "graph.hpp"

#include <string>
#include <string_view>
#include <vector>

namespace cw {

class Job;

class [[nodiscard]] JobOptions : detail::Builder<JobOptions, cw_job_desc> {
  public:
    JobOptions name(const Text &text) const {
        return with(&JobOptions::name_, text);
    }
    JobOptions directory(const Text &path) const {
        return with(&JobOptions::directory_, path);
    }

    // Adds a setting such as "n=4Mi".
    JobOptions set(const Text &setting) const {
        JobOptions result = copy();
        result.set_.push_back(setting);
        return result;
    }

    // Each adds something that the file names.
    JobOptions provide(const Text &key, const Module &object) const {
        return with_provided({key, object, nullptr, nullptr, {}, {}});
    }
    JobOptions provide(const Text &key, const Buffer &object) const {
        return with_provided({key, nullptr, object, nullptr, {}, {}});
    }
    JobOptions provide(const Text &key, const Event &object) const {
        return with_provided({key, nullptr, nullptr, object, {}, {}});
    }

    // As a HostCall. The file chooses the arguments, and if they do not match the function's
    // parameters, the node throws CW_E_MISMATCH. A Span<const cw_value> takes any arguments.
    template <typename Function> JobOptions provide_host(const Text &key, Function function) const {
        using Params = decltype(detail::parameters_of(function));
        auto run = [body = std::move(function)](const cw_value *args, void *) mutable {
            detail::apply_declared(body, args, Params{});
            return 0;
        };
        return with_provided(
            {key, nullptr, nullptr, nullptr, detail::make_callback(std::move(run)), {}});
    }

    // As a Capture, likewise.
    template <typename Function>
    JobOptions provide_capture(const Text &key, Function function) const {
        using Params = decltype(detail::without_first(detail::parameters_of(function)));
        auto run = [body = std::move(function)](const cw_value *args, void *stream) mutable {
            return detail::capture_status([&] {
                return detail::apply_declared(body, args, Params{},
                                              static_cast<CUstream_st *>(stream));
            });
        };
        return with_provided(
            {key, nullptr, nullptr, nullptr, {}, detail::make_callback(std::move(run))});
    }

    inline JobOptions baseline(const Job &job) const;

    JobOptions atol(double tolerance) const {
        return with(&cw_job_desc::atol, tolerance);
    }
    JobOptions rtol(double tolerance) const {
        return with(&cw_job_desc::rtol, tolerance);
    }
    JobOptions describe_only(bool on = true) const {
        return with_flag(CW_JOB_DESCRIBE_ONLY, on);
    }
    JobOptions contain_faults(bool on = true) const {
        return with_flag(CW_JOB_CONTAIN_FAULTS, on);
    }

  private:
    friend Builder;
    friend class Job;

    struct Provided {
        Text name;
        Module code;
        Buffer buffer;
        Event event;
        detail::Ref<detail::Callback> host;
        detail::Ref<detail::Callback> capture;
    };

    JobOptions with_provided(const Provided &provided) const {
        JobOptions result = copy();
        result.provided_.push_back(provided);
        return result;
    }

    Text name_;
    Text directory_;
    std::vector<Text> set_;
    std::vector<Provided> provided_;
    detail::Ref<cw_job> baseline_;
};

class Job : public detail::Ref<cw_job> {
  public:
    Job() noexcept = default;
    Job(std::nullptr_t) noexcept {
    }

    Job(const Context &context, const Text &path, const JobOptions &options = {})
        : Job(load(context, options, cw_job_load_file, path.get())) {
    }
    static Job from_text(const Context &context, std::string_view text,
                         const JobOptions &options = {}) {
        return load(context, options, cw_job_load_memory, text.data(), text.size());
    }

    // As Graph::adopt and Graph::share.
    static Job adopt(cw_job *job, const Context &context = nullptr) {
        Job result;
        static_cast<Ref &>(result) = Ref(job);
        result.graph_ = Graph::share(cw_job_graph(job), context);
        return result;
    }
    static Job share(cw_job *job, const Context &context = nullptr) {
        return adopt(retain(job), context);
    }

    Graph graph() const {
        return graph_;
    }
    Buffer find_buffer(const Text &name) const {
        return Buffer::adopt(detail::query<cw_buffer *>(cw_job_find_buffer, get(), name.get()));
    }
    Module find_module(const Text &name) const {
        return Module::adopt(detail::query<cw_module *>(cw_job_find_module, get(), name.get()));
    }
    Info<cw_job_info, cw_job> info() const {
        return {*this, cw_job_get_info};
    }

    void reset(const Stream &stream = nullptr) const {
        detail::call(cw_job_reset, get(), stream.get());
    }

    // Throws CW_E_WRONG_RESULT if a buffer is not as the file expects.
    void verify() const {
        detail::call(cw_job_verify, get());
    }

    // The items of a buffer or a slice, such as "y[0:8]", in fewer than `size` bytes.
    std::string format_buffer(const Text &name, Size size = 1024) const {
        std::string text(size.get(), '\0');
        detail::call(cw_job_format_buffer, get(), name.get(), text.data(), text.size());
        text.resize(text.find('\0'));
        return text;
    }
    void save_buffer(const Text &name, const Text &path) const {
        detail::call(cw_job_save_buffer, get(), name.get(), path.get());
    }

  private:
    template <typename Function, typename... Source>
    static Job load(const Context &context, const JobOptions &options, Function function,
                    Source... source) {
        const std::size_t count = options.provided_.size();
        std::vector<cw_provided_desc> provided(count, detail::sized<cw_provided_desc>());
        std::vector<const cw_provided_desc *> pointers(count);
        std::vector<detail::Offer> offers(count);
        detail::HostNodes host_nodes;
        for (std::size_t i = 0; i < count; i++) {
            const JobOptions::Provided &given = options.provided_[i];
            provided[i].name = given.name.get();
            provided[i].module = given.code.get();
            provided[i].buffer = given.buffer.get();
            provided[i].event = given.event.get();
            provided[i].host = given.host ? detail::run_host : nullptr;
            provided[i].capture = given.capture ? detail::run_capture : nullptr;
            offers[i] = {provided[i], given.host ? host_nodes.add(given.host) : given.capture};
            pointers[i] = &provided[i];
        }

        const std::vector<const char *> settings = detail::pointers_to(options.set_);
        cw_job_desc desc = options.desc();
        desc.name = options.name_.get();
        desc.directory = options.directory_.get();
        desc.set = settings.data();
        desc.set_count = settings.size();
        desc.provided = pointers.data();
        desc.provided_count = count;
        desc.baseline = options.baseline_.get();
        auto *loaded = detail::query<cw_job *>(function, context.get(), source..., &desc);
        for (detail::Offer &offer : offers)
            offer.accepted();

        Job job = adopt(loaded, context);
        job.graph_.state().host_nodes.add_those_of(host_nodes);
        return job;
    }

    Graph graph_;
};

JobOptions JobOptions::baseline(const Job &job) const {
    return with(&JobOptions::baseline_, job);
}

} // namespace cw

#endif
